{{- if include "tidemark.hasAlerts" . }}
{{- $whose := include "tidemark.monitorsPlacedBy" . | empty | ternary (list . "brokers" "operator") (list . "operator") }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tidemark
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.monitoringMetadata" (list . .Values.monitoring.alerts.labels) | nindent 2 }}
spec: {{- include "tidemark.rules" $whose | nindent 2 }}
{{- end }}
