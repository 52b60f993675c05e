{{- $values := .Values.monitoring.dashboards }}
{{- if $values.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ base $path | trimSuffix ".json" }}-dashboard
  namespace: {{ $values.namespace | default $.Release.Namespace | quote }}
  labels: {{ include "tidemark.monitoringLabels" (list $ $values.labels) }}
  annotations: {{ toJson $values.annotations }}
data:
  {{ base $path }}: | {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
