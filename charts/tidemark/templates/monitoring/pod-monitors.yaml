{{- $values := .Values.monitoring.podMonitors }}
{{- if and $values.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tidemark-broker
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "tidemark.monitoringLabels" (list . $values.labels) }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {app.kubernetes.io/component: broker}
    matchExpressions:
      - {key: tidemark.dev/cluster, operator: Exists}
  podMetricsEndpoints:
    - port: admin
      interval: {{ $values.interval | quote }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: tidemark-broker}
        - {action: replace, targetLabel: cluster, sourceLabels: [__meta_kubernetes_pod_label_tidemark_dev_cluster]}
        - {action: replace, targetLabel: broker, sourceLabels: [__meta_kubernetes_pod_name], regex: '.*-(\d+)'}
        # A broker's series then outlast its Pod's address.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "tidemark.monitoringLabels" (list . $values.labels) }}
spec:
  selector:
    matchLabels: {{- include "tidemark.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: admin
      interval: {{ $values.interval | quote }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: tidemark-operator}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}
