{{- define "tidemark.selectorLabels" -}}
app.kubernetes.io/name: tidemark
app.kubernetes.io/component: operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Takes a list of maps, of which the later win and any may be missing. A value is text, even if YAML read a number. */}}
{{- define "tidemark.texts" -}}
{{- $texts := dict }}
{{- range . }}
{{- range $name, $value := . }}
{{- $_ := set $texts $name (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- end }}
{{- toYaml $texts }}
{{- end }}

{{- define "tidemark.ownLabels" -}}
{{ include "tidemark.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tidemark.labels" -}}
{{ include "tidemark.texts" (list .Values.labels (include "tidemark.ownLabels" . | fromYaml)) }}
{{- end }}

{{- /* An object's labels and annotations. Takes a list of the root context and, if it has any, its own annotations. */}}
{{- define "tidemark.metadata" -}}
labels: {{- include "tidemark.labels" (first .) | nindent 2 }}
annotations: {{- include "tidemark.texts" (prepend (rest .) (first .).Values.annotations) | nindent 2 }}
{{- end }}

{{- /* Removing a definition deletes every object of its kind. So Helm, Argo CD and Flux are each told to leave it. */}}
{{- define "tidemark.definitionMetadata" -}}
{{- $kept := dict "helm.sh/resource-policy" "keep" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- $option := "argocd.argoproj.io/sync-options" }}
{{- $_ := set $kept $option (list "Prune=false,Delete=false" (get (.Values.annotations | default dict) $option) | compact | join ",") }}
{{- include "tidemark.metadata" (list . $kept) }}
{{- end }}

{{- define "tidemark.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- /* Who may reach the brokers, as JSON for the operator. */}}
{{- define "tidemark.networkAccess" -}}
{{- $namespace := dict "matchLabels" (dict "kubernetes.io/metadata.name" .Release.Namespace) }}
{{- $pods := dict "matchLabels" (include "tidemark.selectorLabels" . | fromYaml) }}
{{- $operator := dict "namespaceSelector" $namespace "podSelector" $pods }}
{{- $adminFrom := prepend (.Values.networkPolicy.metricsFrom | default list) $operator }}
{{- dict "clientsFrom" (.Values.networkPolicy.clientsFrom | default list) "adminFrom" $adminFrom | toJson }}
{{- end }}
