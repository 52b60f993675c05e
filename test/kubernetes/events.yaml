apiVersion: tidemark.dev/v1
kind: Cluster
metadata: { name: events }
spec:
  brokers: 3
  storage: { size: 10Gi }
---
apiVersion: tidemark.dev/v1
kind: Topic
metadata: { name: orders }
spec:
  cluster: events
  partitions: 6
  replicas: 3
  config: { min.insync.replicas: 2, retention.ms: 604800000 }
