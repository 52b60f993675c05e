# The Cluster of minimal.yaml after one edit: its data moves to larger volumes of another StorageClass, on other
# resources. The three brokers of the default pool are emptied and then removed.
apiVersion: tidemark.dev/v1
kind: Cluster
metadata:
  name: events
spec:
  brokers: 0
  storage:
    size: 10Gi
  pools:
    - name: fast
      brokers: 3
      storage:
        size: 50Gi
        className: fast-ssd
      resources:
        requests: { cpu: 500m, memory: 1Gi }
        limits: { memory: 1Gi }
  config:
    reassignment.bytes.per.second: 50Mi
