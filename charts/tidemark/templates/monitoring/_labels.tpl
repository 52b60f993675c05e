{{/* Takes the root context and a user's labels, which win. A label's value is text, even if YAML read a number. */}}
{{- define "tidemark.monitoringLabels" -}}
{{- $labels := include "tidemark.labels" (first .) | fromYaml }}
{{- range $name, $value := last . }}
{{- $_ := set $labels $name (toString $value) }}
{{- end }}
{{- toJson $labels }}
{{- end }}
