{{- /* Takes a list of the root context, a user's labels, which win, and perhaps a user's annotations. */}}
{{- define "tidemark.monitoringMetadata" -}}
{{- $root := first . -}}
labels: {{- include "tidemark.texts" (list (include "tidemark.labels" $root | fromYaml) (index . 1)) | nindent 2 }}
annotations: {{- include "tidemark.texts" (prepend (slice . 2) $root.Values.annotations) | nindent 2 }}
{{- end }}

{{- /*
Who puts the brokers' PodMonitor and rules into the Clusters' namespaces: the chart if it knows them, otherwise the operator.
Empty if one of each, in the release's namespace, serves all.
*/}}
{{- define "tidemark.monitorsPlacedBy" -}}
{{- $choice := .Values.monitoring.perNamespace | toString }}
{{- $isOpenShift := .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- $isWanted := or (eq $choice "true") (and (ne $choice "false") $isOpenShift) }}
{{- if and $isWanted (or (include "tidemark.hasPodMonitors" .) (include "tidemark.hasAlerts" .)) }}
{{- empty .Values.watchNamespaces | ternary "operator" "chart" }}
{{- end }}
{{- end }}

{{- define "tidemark.hasPodMonitors" -}}
{{- if and .Values.monitoring.podMonitors.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}yes{{ end }}
{{- end }}

{{- define "tidemark.hasAlerts" -}}
{{- if and .Values.monitoring.alerts.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}yes{{ end }}
{{- end }}

{{- /* Takes a list of the root context and queries, in which `cluster` stands for the external label. */}}
{{- define "tidemark.withExternalLabel" -}}
{{- $label := (first .).Values.monitoring.externalLabel | default "cluster" }}
{{- $text := regexReplaceAll `\b(by|on) \(cluster\b` (last .) (printf "${1} (%s" $label) }}
{{- $text = regexReplaceAll `\bcluster(=~?\\"\$kubernetes)` $text (printf "%s${1}" $label) }}
{{- replace " {{cluster}}" (printf " {{%s}}" $label) $text }}
{{- end }}

{{- /* The spec of a PodMonitor for the brokers of its own namespace. */}}
{{- define "tidemark.brokerMonitor" -}}
{{- $values := .Values.monitoring.podMonitors -}}
selector:
  matchLabels: {app.kubernetes.io/component: broker}
  matchExpressions:
    - {key: tidemark.dev/cluster, operator: Exists}
podMetricsEndpoints:
  - port: admin
    interval: {{ $values.interval | quote }}
    relabelings:
      - {action: replace, targetLabel: job, replacement: tidemark-broker}
      - {action: replace, targetLabel: tidemark_cluster, sourceLabels: [__meta_kubernetes_pod_label_tidemark_dev_cluster]}
      # In every pool, a Pod's name ends in its broker's id.
      - {action: replace, targetLabel: broker, sourceLabels: [__meta_kubernetes_pod_name], regex: '.*-(\d+)'}
      # A broker's series then outlast its Pod's address.
      - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}

{{- /* The spec of a PrometheusRule. Takes a list of the root context and whose alerts it has: brokers, operator or both. */}}
{{- define "tidemark.rules" -}}
{{- $root := first . }}
{{- $values := $root.Values.monitoring.alerts }}
{{- $unknown := $values.disabled | default list }}
{{- $groups := list }}
{{- range ($root.Files.Get "alerts/tidemark.rules.yaml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range .rules }}
    {{- $_ := set . "expr" (include "tidemark.withExternalLabel" (list $root .expr)) }}
    {{- /* A path alone would be a link that leads nowhere. */}}
    {{- if has $values.runbookUrl (list "" "docs/runbook.md") }}
      {{- $_ := unset .annotations "runbook_url" }}
    {{- else }}
      {{- $_ := set .annotations "runbook_url" (replace "docs/runbook.md" $values.runbookUrl .annotations.runbook_url) }}
    {{- end }}
    {{- if has .alert $unknown }}
      {{- $unknown = without $unknown .alert }}
    {{- else }}
      {{- $rules = append $rules . }}
    {{- end }}
  {{- end }}
  {{- if and $rules (has (eq .name "tidemark-operator" | ternary "operator" "brokers") (rest $)) }}
    {{- $groups = append $groups (dict "name" .name "rules" $rules) }}
  {{- end }}
{{- end }}
{{- if $unknown }}
  {{- fail (printf "monitoring.alerts.disabled names no alert of this chart: %s" (join ", " $unknown)) }}
{{- end -}}
groups: {{- toYaml $groups | nindent 2 }}
{{- end }}
