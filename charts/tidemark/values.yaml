# The image of the operator, and of the brokers unless a Cluster names another.
image:
  repository: tidemark
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Entries such as {name: my-registry}. Brokers use Secrets of the same names in their own namespace.
imagePullSecrets: []

# One replica works; the others stand by.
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

# debug, info, warn or error
logLevel: info

resources:
  requests:
    cpu: 50m
    memory: 160Mi

nodeSelector: {}
tolerations: []

monitoring:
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
    # Where your responders can read docs/runbook.md. Each alert adds its own anchor.
    runbookUrl: docs/runbook.md
  # ConfigMaps for Grafana's dashboard sidecar.
  dashboards:
    enabled: true
    # Empty for the release's namespace.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}
