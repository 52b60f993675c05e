# The image of the operator, and of the brokers unless a Cluster names another.
image:
  repository: tidemark
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Entries such as {name: my-registry}. Brokers use Secrets of the same names in their own namespace.
imagePullSecrets: []

# One replica works and the others stand by. All of them answer whether a broker may be evicted.
replicas: 2

# The DNS suffix of Services, which is part of the names that clients are given.
clusterDomain: cluster.local

# The namespaces to serve, which must exist. Empty for all. With a list, the operator may read only nodes outside them.
watchNamespaces: []

# NetworkPolicies for the operator and for each Cluster's brokers. The two lists are as a rule's `from`.
networkPolicy:
  enabled: false
  # Who may reach the client port. By default, the Pods of the Cluster's own namespace.
  clientsFrom:
    - podSelector: {}
  # Who may reach the admin ports, beside the operator: your Prometheus.
  metricsFrom: []

# A FlowSchema and a priority level, which keep brokers' calls for the Lease and the metadata apart from other traffic.
flowSchema:
  enabled: true

# The certificate with which the operator answers the API server about evictions. By default the chart makes one.
webhook:
  # A Secret of your own, with a tls.crt for tidemark-webhook.<namespace>.svc and its tls.key.
  secretName: ""
  # Its authority, as PEM. Leave it empty if an annotation has it injected.
  caBundle: ""
  # For the ValidatingWebhookConfiguration, such as cert-manager.io/inject-ca-from.
  annotations: {}

# debug, info, warn or error
logLevel: info

resources:
  requests:
    cpu: 50m
    memory: 160Mi

# Where the operator's Pods run. They are kept on different nodes whatever these say, unless only one node is left.
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# For every object of the chart. The labels also go on the operator's Pods. They cannot replace the chart's own.
labels: {}
annotations: {}
# For the operator's Pods alone.
podLabels: {}
podAnnotations: {}

# The definitions of Cluster, Topic, User and ClusterState. Turning this off leaves those that are installed.
crds:
  enabled: true

monitoring:
  # Whether each namespace with a Cluster gets its own PodMonitor and rules, for a Prometheus that ignores namespace
  # selectors. With auto, they do on OpenShift.
  perNamespace: auto
  # The label by which Thanos or Mimir tells your Kubernetes clusters apart.
  externalLabel: cluster
  # PodMonitors for the operator and for the brokers of every namespace. Installed only where their CRD exists.
  podMonitors:
    enabled: true
    interval: 15s
    # What your Prometheus selects by, such as {release: kube-prometheus-stack}.
    labels: {}
  # A PrometheusRule. Installed only where its CRD exists.
  alerts:
    enabled: true
    labels: {}
    # Names of alerts to leave out.
    disabled: []
    # Where your responders can read docs/runbook.md. Each alert then links to its entry.
    runbookUrl: ""
  # ConfigMaps for Grafana's dashboard sidecar.
  dashboards:
    enabled: true
    # Empty for the release's namespace.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}
