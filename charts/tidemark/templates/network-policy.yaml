{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidemark.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tidemark.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with an empty "from" would let everyone in. */}}
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress:
    - ports: [{port: 9644, protocol: TCP}]
      from: {{ toJson . }}
  {{- end }}
{{- end }}
