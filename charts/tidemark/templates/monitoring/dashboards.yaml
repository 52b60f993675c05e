{{- $values := .Values.monitoring.dashboards }}
{{- if $values.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ base $path | trimSuffix ".json" }}-dashboard
  namespace: {{ $values.namespace | default $.Release.Namespace | quote }}
  {{- include "tidemark.monitoringMetadata" (list $ $values.labels $values.annotations) | nindent 2 }}
data:
  {{ base $path }}: | {{- include "tidemark.withExternalLabel" (list $ ($.Files.Get $path)) | trim | nindent 4 }}
{{- end }}
{{- end }}
