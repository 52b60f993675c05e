# Three brokers in three zones, with TLS and logins, and one application that may use them.
apiVersion: tidemark.dev/v1
kind: Cluster
metadata: { name: events }
spec:
  brokers: 3
  # Name a class of fast disks as className now: it cannot be changed later.
  storage: { size: 100Gi }
  # A busy broker uses up to 1.5 cores. Memory beyond its own serves as page cache.
  resources:
    requests: { cpu: "1", memory: 2Gi }
    limits: { memory: 2Gi }
  tls: {}
  authentication: Scram
  config:
    auto.create.topics.enable: false
    # Consumers that set client.rack read from their own zone.
    replica.selector.class: org.apache.kafka.common.replica.RackAwareReplicaSelector
  pod:
    # By default, different zones are only preferred.
    topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: { tidemark.dev/cluster: events }
---
# The operator writes the Secret shop, with all that a client needs.
apiVersion: tidemark.dev/v1
kind: User
metadata: { name: shop }
spec:
  cluster: events
  acls:
    - { resourceType: Topic, resourceName: orders, operations: [Read, Write] }
    - { resourceType: Group, resourceName: shop-, patternType: Prefixed, operations: [Read] }
  quotas: { producerByteRate: 10485760 }
