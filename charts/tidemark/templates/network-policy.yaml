{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tidemark.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # The API server calls the webhook, and no selector can name it.
    - ports: [{port: 10250, protocol: TCP}]
    {{- /* A rule with an empty "from" would let everyone in. */}}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{port: 9644, protocol: TCP}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
