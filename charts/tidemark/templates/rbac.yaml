apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidemark.labels" . | nindent 4 }}
---
# The name is fixed, so that a second release fails to install rather than fight the first.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidemark-operator
  labels: {{- include "tidemark.labels" . | nindent 4 }}
rules:
  - apiGroups: [tidemark.dev]
    resources: [clusters, topics]
    verbs: [get, list, watch, patch]
  - apiGroups: [tidemark.dev]
    resources: [clusters/status, topics/status]
    verbs: [patch]

  # What a Cluster is made of.
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create]

  # Brokers' readiness, zones and addresses.
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list, watch]

  # Rolling restarts.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]

  # Growing volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, patch]

  - apiGroups: [""]
    resources: [events]
    verbs: [create]

  # The brokers' rights: Kubernetes lets the operator grant only what it has. They also cover its own Lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [tidemark.dev]
    resources: [clusterstates]
    verbs: [get, list, create, update, delete]

  # deletionPolicy: Delete
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [delete]
  - apiGroups: [tidemark.dev]
    resources: [clusterstates]
    verbs: [deletecollection]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidemark-operator
  labels: {{- include "tidemark.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidemark-operator}
subjects:
  - {kind: ServiceAccount, name: tidemark-operator, namespace: {{ .Release.Namespace | quote }}}
