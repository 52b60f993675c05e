apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
---
# The name is fixed, so that a second release fails to install rather than fight the first.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidemark-operator
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
rules:
  # Brokers' zones and addresses, and whether a node is lost.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # Whether a lost broker's volume can follow it to another node.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
  {{- if not .Values.watchNamespaces }}
  {{- include "tidemark.namespacedRules" . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidemark-operator
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidemark-operator}
subjects:
  - {kind: ServiceAccount, name: tidemark-operator, namespace: {{ .Release.Namespace | quote }}}
{{- if .Values.watchNamespaces }}
{{- range append .Values.watchNamespaces .Release.Namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidemark-operator
  namespace: {{ quote . }}
  {{- include "tidemark.metadata" (list $) | nindent 2 }}
rules:
  {{- if has . $.Values.watchNamespaces }}
  {{- include "tidemark.namespacedRules" $ }}
  {{- else }}
  # Its own Lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidemark-operator
  namespace: {{ quote . }}
  {{- include "tidemark.metadata" (list $) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidemark-operator}
subjects:
  - {kind: ServiceAccount, name: tidemark-operator, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
