{{- /* What the operator may do in each namespace that it serves. */}}
{{- define "tidemark.namespacedRules" }}
  - apiGroups: [tidemark.dev]
    resources: [clusters, topics, users]
    verbs: [get, list, watch, patch]
  - apiGroups: [tidemark.dev]
    resources: [clusters/status, topics/status, users/status]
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
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]

  # Listeners behind a Gateway. The rule is harmless where the Gateway API is not installed.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [tlsroutes]
    verbs: [get, list, create, patch, delete]

  # Tokens, certificates and Users' credentials.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update]

  # Adopting an object. OpenShift lets only those who may delete it change its owner references.
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts]
    verbs: [delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [delete]

  # The user and group ids that OpenShift allots to a namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]

  # Whether Kubernetes would refuse a broker's Pod, by a dry run, and why it has.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]

  # Brokers' readiness.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]

  # Rolling restarts, and Pods on lost nodes.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]

  # Brokers of release 0.1.0 without TLS, to which the admin token can be brought safely only this way.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]

  # Growing volumes, and noting whose data they hold.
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

  # deletionPolicy: Delete, and the claim of a volume that is lost with its node.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [delete]
  - apiGroups: [tidemark.dev]
    resources: [clusterstates]
    verbs: [deletecollection]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [delete]
{{- end }}
