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

# debug, info, warn or error
logLevel: info

resources:
  requests:
    cpu: 50m
    memory: 160Mi

nodeSelector: {}
tolerations: []
