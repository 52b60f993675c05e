# For the Cluster of minimal.yaml or production.yaml, or for `tidemark dev -f`.
apiVersion: tidemark.dev/v1
kind: Topic
metadata: { name: orders }
spec:
  cluster: events
  partitions: 6
  replicas: 3
  config: { min.insync.replicas: 2, retention.ms: 604800000 }
---
# Keeps the latest record of each key. Kubernetes allows no underscore in a name, hence topicName.
apiVersion: tidemark.dev/v1
kind: Topic
metadata: { name: customer-profiles }
spec:
  cluster: events
  topicName: customer_profiles
  partitions: 3
  replicas: 3
  config: { cleanup.policy: compact, min.compaction.lag.ms: 1h }
