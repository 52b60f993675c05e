{{- $values := .Values.monitoring.podMonitors }}
{{- if include "tidemark.hasPodMonitors" . }}
{{- if not (include "tidemark.monitorsPlacedBy" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tidemark-broker
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.monitoringMetadata" (list . $values.labels) | nindent 2 }}
spec:
  namespaceSelector: {any: true}
  {{- include "tidemark.brokerMonitor" . | nindent 2 }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.monitoringMetadata" (list . $values.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tidemark.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: admin
      interval: {{ $values.interval | quote }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: tidemark-operator}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
      metricRelabelings:
        - {action: replace, targetLabel: tidemark_cluster, sourceLabels: [__name__, cluster], regex: 'tidemark_cluster_.+;(.+)'}
        # Prometheus renames the metric's label if the target has one of that name.
        - {action: replace, targetLabel: tidemark_cluster, sourceLabels: [exported_cluster], regex: '(.+)'}
        # With no group to fill in, this removes it.
        - {action: replace, targetLabel: cluster, sourceLabels: [tidemark_cluster, exported_cluster], regex: '.+;'}
{{- end }}
