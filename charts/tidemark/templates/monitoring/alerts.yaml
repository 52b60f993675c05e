{{- $values := .Values.monitoring.alerts }}
{{- if and $values.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
{{- $groups := list }}
{{- $unknown := $values.disabled | default list }}
{{- range (.Files.Get "alerts/tidemark.rules.yaml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range .rules }}
    {{- $_ := set .annotations "runbook_url" (replace "docs/runbook.md" $values.runbookUrl .annotations.runbook_url) }}
    {{- if has .alert $unknown }}
      {{- $unknown = without $unknown .alert }}
    {{- else }}
      {{- $rules = append $rules . }}
    {{- end }}
  {{- end }}
  {{- if $rules }}
    {{- $groups = append $groups (dict "name" .name "rules" $rules) }}
  {{- end }}
{{- end }}
{{- if $unknown }}
  {{- fail (printf "monitoring.alerts.disabled names no alert of this chart: %s" (join ", " $unknown)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tidemark
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "tidemark.monitoringLabels" (list . $values.labels) }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
