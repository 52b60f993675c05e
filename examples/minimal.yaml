# Three brokers in plain text, open to every Pod. They fit on one node.
apiVersion: tidemark.dev/v1
kind: Cluster
metadata: { name: events }
spec:
  brokers: 3
  storage: { size: 10Gi }
