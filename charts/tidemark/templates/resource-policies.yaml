# Generated from apply/admission/ by `npx vitest run test/unit/crds --update`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidemark-clusters
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups:
          - tidemark.dev
        apiVersions:
          - v1
        resources:
          - clusters
        operations:
          - CREATE
          - UPDATE
  matchConditions:
    - name: new-spec
      expression: oldObject == null || dyn(object).spec != dyn(oldObject).spec
  variables:
    - name: specs
      expression: "oldObject == null ? [dyn(object).spec] : [dyn(object).spec, dyn(oldObject).spec]"
    - name: expected
      expression: |-
        {
          "group.consumer.assignment.interval.ms": "a whole number from 0 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.consumer.assignors": "a list of uniform and range.",
          "group.consumer.heartbeat.interval.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.consumer.max.regexes": "a whole number from 0 to 2147483647.",
          "group.consumer.max.size": "a whole number from 1 to 2147483647.",
          "group.consumer.max.subscribed.topics": "a whole number from 1 to 2147483647.",
          "group.consumer.migration.policy": "one of bidirectional, upgrade, downgrade, disabled.",
          "group.consumer.session.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.initial.rebalance.delay.ms": "a whole number from 0 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.max.session.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.max.size": "a whole number from 1 to 2147483647.",
          "group.min.session.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "offset.metadata.max.bytes": "a whole number from 0 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "offsets.commit.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "offsets.partition.max.memory.bytes": "a 64-bit whole number of at least 1024. It may have a unit, as in 100Mi or 1Gi.",
          "offsets.retention.check.interval.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "offsets.retention.minutes": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "offsets.topic.num.partitions": "a whole number from 1 to 2147483647.",
          "offsets.topic.replication.factor": "a whole number from 1 to 32767.",
          "offsets.topic.segment.bytes": "a whole number from 1048576 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "transaction.max.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "transaction.orphan.check.interval.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "transaction.remove.expired.transaction.cleanup.interval.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "transaction.state.log.min.isr": "a whole number from 1 to 2147483647.",
          "transaction.state.log.num.partitions": "a whole number from 1 to 2147483647.",
          "transaction.state.log.replication.factor": "a whole number from 1 to 32767.",
          "transaction.state.log.segment.bytes": "a whole number from 1048576 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "transaction.state.partition.max.memory.bytes": "a 64-bit whole number of at least 1024. It may have a unit, as in 100Mi or 1Gi.",
          "transactional.id.expiration.ms": "a 64-bit whole number of at least 1. It may have a unit, as in 12h or 7d.",
          "connections.max.idle.ms": "a whole number of at least 1 (capped at 2147483647), or -1 for the most. It may have a unit, as in 12h or 7d.",
          "fetch.max.waiting.partitions": "a whole number from 0 to 2147483647.",
          "max.connections": "a whole number from 1 to 2147483647.",
          "max.connections.per.ip": "a whole number from 0 to 2147483647.",
          "max.connections.per.ip.overrides": "ADDRESS:COUNT entries, separated by commas, where ADDRESS is an IP address or a range such as 10.0.0.0/8.",
          "max.decompressed.batch.bytes": "a whole number from 1024 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "max.producer.ids": "a whole number from 1 to 2147483647.",
          "memory.max.bytes": "a 64-bit whole number of at least 134217728, or -1 for the most. It may have a unit, as in 100Mi or 1Gi.",
          "queued.max.request.bytes": "a 64-bit whole number of at least 1, or -1 for the most. It may have a unit, as in 100Mi or 1Gi.",
          "queued.max.response.bytes": "a 64-bit whole number of at least 1. It may have a unit, as in 100Mi or 1Gi.",
          "socket.request.max.bytes": "a whole number from 1 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "socket.request.max.elements": "a whole number from 1 to 2147483647.",
          "socket.request.stall.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "metrics.partition.series": "one of all, lagging, none.",
          "authentication.max.isolation.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "connection.authentication.timeout.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "connection.failed.authentication.delay.ms": "a whole number from 0 to 2147483647. It may have a unit, as in 12h or 7d.",
          "controller.client.burst.seconds": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "controller.client.bytes.per.second": "a whole number from 1024 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "controller.client.writes.per.second": "a whole number from 1 to 2147483647.",
          "controller.quota.window.num": "a whole number from 1 to 2147483647.",
          "controller.quota.window.size.seconds": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "max.acls": "a whole number from 0 to 2147483647.",
          "max.client.quotas": "a whole number from 0 to 2147483647.",
          "max.users": "a whole number from 0 to 2147483647.",
          "quota.window.num": "a whole number from 2 to 2147483647.",
          "quota.window.size.seconds": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "sasl.server.max.receive.size": "a whole number from 1024 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "balance.min.bytes.per.second": "a 64-bit whole number of at least 1. It may have a unit, as in 100Mi or 1Gi.",
          "balance.min.requests.per.second": "a whole number from 1 to 2147483647.",
          "balance.threshold.percent": "a whole number from 1 to 100.",
          "balance.wait.ms": "a whole number from 1000 to 2147483647. It may have a unit, as in 12h or 7d.",
          "auto.create.topics.enable": "true or false.",
          "auto.leader.rebalance.enable": "true or false.",
          "broker.heartbeat.interval.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "broker.session.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "controlled.shutdown.timeout.ms": "a whole number from 0 to 2147483647. It may have a unit, as in 12h or 7d.",
          "default.replication.factor": "a whole number from 1 to 32767.",
          "delete.topic.enable": "true or false.",
          "fetch.max.bytes": "a whole number from 1024 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "leader.imbalance.check.interval.seconds": "a whole number of at least 1 (capped at 2147483). It may have a unit, as in 12h or 7d.",
          "background.work.percent": "a whole number from 1 to 100.",
          "log.cleaner.backoff.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "log.cleaner.dedupe.buffer.size": "a whole number of at least 1024 (capped at 2147483647). It may have a unit, as in 100Mi or 1Gi.",
          "log.level": "one of debug, info, warn, error.",
          "log.max.open.files": "a whole number from 8 to 2147483647.",
          "log.reserved.bytes": "a 64-bit whole number of at least 0. It may have a unit, as in 100Mi or 1Gi.",
          "log.retention.check.interval.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "log.scrub.bytes.per.second": "a 64-bit whole number of at least 0. It may have a unit, as in 100Mi or 1Gi.",
          "log.write.behind.bytes": "a 64-bit whole number of at least 0. It may have a unit, as in 100Mi or 1Gi.",
          "max.incremental.fetch.session.cache.slots": "a whole number from 0 to 2147483647.",
          "max.partitions": "a whole number from 1 to 2147483647.",
          "num.partitions": "a whole number from 1 to 2147483647.",
          "producer.id.expiration.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "replica.fetch.max.bytes": "a whole number from 1 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "replica.fetch.response.max.bytes": "a whole number from 1 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "replica.lag.time.max.ms": "a whole number of at least 1 (capped at 2147483647). It may have a unit, as in 12h or 7d.",
          "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector, the only value supported.",
          "broker.replace.after.ms": "a 64-bit whole number of at least 1000, or -1 for never. It may have a unit, as in 12h or 7d.",
          "volume.shed.percent": "a whole number from 30 to 99, or -1 for never.",
          "broker.probation.enable": "true or false.",
          "follower.replication.throttled.rate": "a 64-bit whole number of at least 1. It may have a unit, as in 100Mi or 1Gi.",
          "group.stall.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "leader.replication.throttled.rate": "a 64-bit whole number of at least 1. It may have a unit, as in 100Mi or 1Gi.",
          "max.connection.creation.rate": "a whole number from 0 to 2147483647.",
          "reassignment.bytes.per.second": "a 64-bit whole number of at least 1. It may have a unit, as in 100Mi or 1Gi.",
          "log.cleanup.policy": "delete, compact, both with a comma between them, or nothing.",
          "compression.gzip.level": "-1, or a whole number from 1 to 9.",
          "compression.type": "one of producer, uncompressed, gzip, snappy, lz4, zstd.",
          "compression.zstd.level": "a whole number from -131072 to 22.",
          "log.cleaner.delete.retention.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "log.flush.interval.messages": "a 64-bit whole number of at least 1.",
          "log.flush.interval.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "log.index.interval.bytes": "a whole number from 0 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "log.cleaner.max.compaction.lag.ms": "a 64-bit whole number of at least 1. It may have a unit, as in 12h or 7d.",
          "max.decompressed.message.bytes": "a whole number from 1 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "message.max.bytes": "a whole number from 0 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "log.message.timestamp.after.max.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "log.message.timestamp.before.max.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "log.message.timestamp.type": "one of CreateTime, LogAppendTime.",
          "log.cleaner.min.cleanable.ratio": "a number from 0 to 1.",
          "log.cleaner.min.compaction.lag.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "min.insync.replicas": "a whole number from 1 to 2147483647.",
          "log.retention.bytes": "a 64-bit whole number. It may have a unit, as in 100Mi or 1Gi.",
          "log.retention.ms": "a whole number of at least 1, or -1 for no limit. It may have a unit, as in 12h or 7d.",
          "log.segment.bytes": "a whole number from 1048576 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "log.roll.ms": "a 64-bit whole number of at least 1. It may have a unit, as in 12h or 7d.",
          "unclean.leader.election.enable": "true or false.",
          "compression.lz4.level": "a whole number from 1 to 17.",
          "log.segment.delete.delay.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "log.local.retention.bytes": "a 64-bit whole number of at least -2. It may have a unit, as in 100Mi or 1Gi.",
          "log.local.retention.ms": "a 64-bit whole number of at least -2. It may have a unit, as in 12h or 7d.",
          "log.preallocate": "true or false.",
          "log.remote.copy.lag.bytes": "a 64-bit whole number of at least -1. It may have a unit, as in 100Mi or 1Gi.",
          "log.remote.copy.lag.ms": "a 64-bit whole number of at least -1. It may have a unit, as in 12h or 7d.",
          "log.index.size.max.bytes": "a whole number from 4 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "log.roll.jitter.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "log.retention.minutes": "a whole number of at least 1, or -1 for no limit. It may have a unit, as in 12h or 7d.",
          "log.retention.hours": "a whole number of at least 1, or -1 for no limit. It may have a unit, as in 12h or 7d.",
          "log.roll.hours": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.consumer.max.heartbeat.interval.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.consumer.max.session.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.consumer.min.heartbeat.interval.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "group.consumer.min.session.timeout.ms": "a whole number from 1 to 2147483647. It may have a unit, as in 12h or 7d.",
          "num.io.threads": "a whole number from 1 to 2147483647.",
          "num.network.threads": "a whole number from 1 to 2147483647.",
          "num.recovery.threads.per.data.dir": "a whole number from 1 to 2147483647.",
          "num.replica.fetchers": "a whole number from 1 to 2147483647.",
          "replica.alter.log.dirs.io.max.bytes.per.second": "a 64-bit whole number of at least 1. It may have a unit, as in 100Mi or 1Gi.",
          "socket.receive.buffer.bytes": "a whole number from -1 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "socket.send.buffer.bytes": "a whole number from -1 to 2147483647. It may have a unit, as in 100Mi or 1Gi."
        }
    - name: ranges
      expression: |-
        {
          "group.consumer.assignment.interval.ms": [[0.0,2147483647.0]],
          "group.consumer.heartbeat.interval.ms": [[1.0,2147483647.0]],
          "group.consumer.max.regexes": [[0.0,2147483647.0]],
          "group.consumer.max.size": [[1.0,2147483647.0]],
          "group.consumer.max.subscribed.topics": [[1.0,2147483647.0]],
          "group.consumer.session.timeout.ms": [[1.0,2147483647.0]],
          "group.initial.rebalance.delay.ms": [[0.0,2147483647.0]],
          "group.max.session.timeout.ms": [[1.0,2147483647.0]],
          "group.max.size": [[1.0,2147483647.0]],
          "group.min.session.timeout.ms": [[1.0,2147483647.0]],
          "offset.metadata.max.bytes": [[0.0,2147483647.0]],
          "offsets.commit.timeout.ms": [[1.0,2147483647.0]],
          "offsets.partition.max.memory.bytes": [[1024.0,9.223372036854776e+18]],
          "offsets.retention.check.interval.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "offsets.retention.minutes": [[1.0,2147483647.0]],
          "offsets.topic.num.partitions": [[1.0,2147483647.0]],
          "offsets.topic.replication.factor": [[1.0,32767.0]],
          "offsets.topic.segment.bytes": [[1048576.0,2147483647.0]],
          "transaction.max.timeout.ms": [[1.0,2147483647.0]],
          "transaction.orphan.check.interval.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "transaction.remove.expired.transaction.cleanup.interval.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "transaction.state.log.min.isr": [[1.0,2147483647.0]],
          "transaction.state.log.num.partitions": [[1.0,2147483647.0]],
          "transaction.state.log.replication.factor": [[1.0,32767.0]],
          "transaction.state.log.segment.bytes": [[1048576.0,2147483647.0]],
          "transaction.state.partition.max.memory.bytes": [[1024.0,9.223372036854776e+18]],
          "transactional.id.expiration.ms": [[1.0,9.223372036854776e+18]],
          "connections.max.idle.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18],[-9.223372036854776e+18,-1.0]],
          "fetch.max.waiting.partitions": [[0.0,2147483647.0]],
          "max.connections": [[1.0,2147483647.0]],
          "max.connections.per.ip": [[0.0,2147483647.0]],
          "max.decompressed.batch.bytes": [[1024.0,2147483647.0]],
          "max.producer.ids": [[1.0,2147483647.0]],
          "memory.max.bytes": [[134217728.0,9.223372036854776e+18],[-9.223372036854776e+18,-1.0]],
          "queued.max.request.bytes": [[1.0,9.223372036854776e+18],[-9.223372036854776e+18,-1.0]],
          "queued.max.response.bytes": [[1.0,9.223372036854776e+18]],
          "socket.request.max.bytes": [[1.0,2147483647.0]],
          "socket.request.max.elements": [[1.0,2147483647.0]],
          "socket.request.stall.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "authentication.max.isolation.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "connection.authentication.timeout.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "connection.failed.authentication.delay.ms": [[0.0,2147483647.0]],
          "controller.client.burst.seconds": [[1.0,2147483647.0]],
          "controller.client.bytes.per.second": [[1024.0,2147483647.0]],
          "controller.client.writes.per.second": [[1.0,2147483647.0]],
          "controller.quota.window.num": [[1.0,2147483647.0]],
          "controller.quota.window.size.seconds": [[1.0,2147483647.0]],
          "max.acls": [[0.0,2147483647.0]],
          "max.client.quotas": [[0.0,2147483647.0]],
          "max.users": [[0.0,2147483647.0]],
          "quota.window.num": [[2.0,2147483647.0]],
          "quota.window.size.seconds": [[1.0,2147483647.0]],
          "sasl.server.max.receive.size": [[1024.0,2147483647.0]],
          "balance.min.bytes.per.second": [[1.0,9.223372036854776e+18]],
          "balance.min.requests.per.second": [[1.0,2147483647.0]],
          "balance.threshold.percent": [[1.0,100.0]],
          "balance.wait.ms": [[1000.0,2147483647.0]],
          "broker.heartbeat.interval.ms": [[1.0,2147483647.0]],
          "broker.session.timeout.ms": [[1.0,2147483647.0]],
          "controlled.shutdown.timeout.ms": [[0.0,2147483647.0]],
          "default.replication.factor": [[1.0,32767.0]],
          "fetch.max.bytes": [[1024.0,2147483647.0]],
          "leader.imbalance.check.interval.seconds": [[1.0,2147483.0],[2147484.0,9.223372036854776e+18]],
          "background.work.percent": [[1.0,100.0]],
          "log.cleaner.backoff.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "log.cleaner.dedupe.buffer.size": [[1024.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "log.max.open.files": [[8.0,2147483647.0]],
          "log.reserved.bytes": [[0.0,9.223372036854776e+18]],
          "log.retention.check.interval.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "log.scrub.bytes.per.second": [[0.0,9.223372036854776e+18]],
          "log.write.behind.bytes": [[0.0,9.223372036854776e+18]],
          "max.incremental.fetch.session.cache.slots": [[0.0,2147483647.0]],
          "max.partitions": [[1.0,2147483647.0]],
          "num.partitions": [[1.0,2147483647.0]],
          "producer.id.expiration.ms": [[1.0,2147483647.0]],
          "replica.fetch.max.bytes": [[1.0,2147483647.0]],
          "replica.fetch.response.max.bytes": [[1.0,2147483647.0]],
          "replica.lag.time.max.ms": [[1.0,2147483647.0],[2147483648.0,9.223372036854776e+18]],
          "broker.replace.after.ms": [[-1.0,-1.0],[1000.0,9.223372036854776e+18]],
          "volume.shed.percent": [[-1.0,-1.0],[30.0,99.0]],
          "follower.replication.throttled.rate": [[1.0,9.223372036854776e+18]],
          "group.stall.timeout.ms": [[1.0,2147483647.0]],
          "leader.replication.throttled.rate": [[1.0,9.223372036854776e+18]],
          "max.connection.creation.rate": [[0.0,2147483647.0]],
          "reassignment.bytes.per.second": [[1.0,9.223372036854776e+18]],
          "compression.gzip.level": [[-1.0,-1.0],[1.0,9.0]],
          "compression.zstd.level": [[-131072.0,22.0]],
          "log.cleaner.delete.retention.ms": [[0.0,9.223372036854776e+18]],
          "log.flush.interval.messages": [[1.0,9.223372036854776e+18]],
          "log.flush.interval.ms": [[0.0,9.223372036854776e+18]],
          "log.index.interval.bytes": [[0.0,2147483647.0]],
          "log.cleaner.max.compaction.lag.ms": [[1.0,9.223372036854776e+18]],
          "max.decompressed.message.bytes": [[1.0,2147483647.0]],
          "message.max.bytes": [[0.0,2147483647.0]],
          "log.message.timestamp.after.max.ms": [[0.0,9.223372036854776e+18]],
          "log.message.timestamp.before.max.ms": [[0.0,9.223372036854776e+18]],
          "log.cleaner.min.compaction.lag.ms": [[0.0,9.223372036854776e+18]],
          "min.insync.replicas": [[1.0,2147483647.0]],
          "log.retention.bytes": [[-9.223372036854776e+18,9.223372036854776e+18]],
          "log.retention.ms": [[-1.0,-1.0],[1.0,9.223372036854776e+18],[-9.223372036854776e+18,-1.0]],
          "log.segment.bytes": [[1048576.0,2147483647.0]],
          "log.roll.ms": [[1.0,9.223372036854776e+18]],
          "compression.lz4.level": [[1.0,17.0]],
          "log.segment.delete.delay.ms": [[0.0,9.223372036854776e+18]],
          "log.local.retention.bytes": [[-2.0,9.223372036854776e+18]],
          "log.local.retention.ms": [[-2.0,9.223372036854776e+18]],
          "log.remote.copy.lag.bytes": [[-1.0,9.223372036854776e+18]],
          "log.remote.copy.lag.ms": [[-1.0,9.223372036854776e+18]],
          "log.index.size.max.bytes": [[4.0,2147483647.0]],
          "log.roll.jitter.ms": [[0.0,9.223372036854776e+18]],
          "log.retention.minutes": [[-1.0,-1.0],[1.0,2147483647.0],[-9.223372036854776e+18,-1.0]],
          "log.retention.hours": [[-1.0,-1.0],[1.0,2147483647.0],[-9.223372036854776e+18,-1.0]],
          "log.roll.hours": [[1.0,2147483647.0]],
          "group.consumer.max.heartbeat.interval.ms": [[1.0,2147483647.0]],
          "group.consumer.max.session.timeout.ms": [[1.0,2147483647.0]],
          "group.consumer.min.heartbeat.interval.ms": [[1.0,2147483647.0]],
          "group.consumer.min.session.timeout.ms": [[1.0,2147483647.0]],
          "num.io.threads": [[1.0,2147483647.0]],
          "num.network.threads": [[1.0,2147483647.0]],
          "num.recovery.threads.per.data.dir": [[1.0,2147483647.0]],
          "num.replica.fetchers": [[1.0,2147483647.0]],
          "replica.alter.log.dirs.io.max.bytes.per.second": [[1.0,9.223372036854776e+18]],
          "socket.receive.buffer.bytes": [[-1.0,2147483647.0]],
          "socket.send.buffer.bytes": [[-1.0,2147483647.0]]
        }
    - name: patterns
      expression: |-
        {
          "group.consumer.assignors": "^(((uniform|range)(\\s*,\\s*(uniform|range))*))$",
          "group.consumer.migration.policy": "^((?i:bidirectional|upgrade|downgrade|disabled))$",
          "max.connections.per.ip.overrides": "^(([\\da-fA-F.:]+(/\\d+)?:\\d+[\\s,]*)*)$",
          "metrics.partition.series": "^(all|lagging|none)$",
          "auto.create.topics.enable": "^((?i:true|false))$",
          "auto.leader.rebalance.enable": "^((?i:true|false))$",
          "delete.topic.enable": "^((?i:true|false))$",
          "log.level": "^(debug|info|warn|error)$",
          "replica.selector.class": "^(org\\.apache\\.kafka\\.common\\.replica\\.RackAwareReplicaSelector)$",
          "broker.probation.enable": "^((?i:true|false))$",
          "log.cleanup.policy": "^(((delete|compact)(\\s*,\\s*(delete|compact))*)?)$",
          "compression.type": "^(producer|uncompressed|gzip|snappy|lz4|zstd)$",
          "log.message.timestamp.type": "^(CreateTime|LogAppendTime)$",
          "log.cleaner.min.cleanable.ratio": "^(\\+?(0*\\.\\d+|0+\\.?|0*1(\\.0*)?|[\\d.]+[eE][+-]?\\d+))$",
          "unclean.leader.election.enable": "^((?i:true|false))$",
          "log.preallocate": "^((?i:true|false))$"
        }
    - name: timeUnits
      expression: |-
        {
          "group.consumer.assignment.interval.ms": 1.0,
          "group.consumer.heartbeat.interval.ms": 1.0,
          "group.consumer.session.timeout.ms": 1.0,
          "group.initial.rebalance.delay.ms": 1.0,
          "group.max.session.timeout.ms": 1.0,
          "group.min.session.timeout.ms": 1.0,
          "offsets.commit.timeout.ms": 1.0,
          "offsets.retention.check.interval.ms": 1.0,
          "offsets.retention.minutes": 60000.0,
          "transaction.max.timeout.ms": 1.0,
          "transaction.orphan.check.interval.ms": 1.0,
          "transaction.remove.expired.transaction.cleanup.interval.ms": 1.0,
          "transactional.id.expiration.ms": 1.0,
          "connections.max.idle.ms": 1.0,
          "socket.request.stall.ms": 1.0,
          "authentication.max.isolation.ms": 1.0,
          "connection.authentication.timeout.ms": 1.0,
          "connection.failed.authentication.delay.ms": 1.0,
          "controller.client.burst.seconds": 1000.0,
          "controller.quota.window.size.seconds": 1000.0,
          "quota.window.size.seconds": 1000.0,
          "balance.wait.ms": 1.0,
          "broker.heartbeat.interval.ms": 1.0,
          "broker.session.timeout.ms": 1.0,
          "controlled.shutdown.timeout.ms": 1.0,
          "leader.imbalance.check.interval.seconds": 1000.0,
          "log.cleaner.backoff.ms": 1.0,
          "log.retention.check.interval.ms": 1.0,
          "producer.id.expiration.ms": 1.0,
          "replica.lag.time.max.ms": 1.0,
          "broker.replace.after.ms": 1.0,
          "group.stall.timeout.ms": 1.0,
          "log.cleaner.delete.retention.ms": 1.0,
          "log.flush.interval.ms": 1.0,
          "log.cleaner.max.compaction.lag.ms": 1.0,
          "log.message.timestamp.after.max.ms": 1.0,
          "log.message.timestamp.before.max.ms": 1.0,
          "log.cleaner.min.compaction.lag.ms": 1.0,
          "log.retention.ms": 1.0,
          "log.roll.ms": 1.0,
          "log.segment.delete.delay.ms": 1.0,
          "log.local.retention.ms": 1.0,
          "log.remote.copy.lag.ms": 1.0,
          "log.roll.jitter.ms": 1.0,
          "log.retention.minutes": 60000.0,
          "log.retention.hours": 3600000.0,
          "log.roll.hours": 3600000.0,
          "group.consumer.max.heartbeat.interval.ms": 1.0,
          "group.consumer.max.session.timeout.ms": 1.0,
          "group.consumer.min.heartbeat.interval.ms": 1.0,
          "group.consumer.min.session.timeout.ms": 1.0
        }
    - name: sizeKeys
      expression: '["offset.metadata.max.bytes", "offsets.partition.max.memory.bytes", "offsets.topic.segment.bytes", "transaction.state.log.segment.bytes", "transaction.state.partition.max.memory.bytes", "max.decompressed.batch.bytes", "memory.max.bytes", "queued.max.request.bytes", "queued.max.response.bytes", "socket.request.max.bytes", "controller.client.bytes.per.second", "sasl.server.max.receive.size", "balance.min.bytes.per.second", "fetch.max.bytes", "log.cleaner.dedupe.buffer.size", "log.reserved.bytes", "log.scrub.bytes.per.second", "log.write.behind.bytes", "replica.fetch.max.bytes", "replica.fetch.response.max.bytes", "follower.replication.throttled.rate", "leader.replication.throttled.rate", "reassignment.bytes.per.second", "log.index.interval.bytes", "max.decompressed.message.bytes", "message.max.bytes", "log.retention.bytes", "log.segment.bytes", "log.local.retention.bytes", "log.remote.copy.lag.bytes", "log.index.size.max.bytes", "replica.alter.log.dirs.io.max.bytes.per.second", "socket.receive.buffer.bytes", "socket.send.buffer.bytes"]'
    - name: units
      expression: '{"w": 604800000.0, "d": 86400000.0, "h": 3600000.0, "m": 60000.0, "s": 1000.0, "ms": 1.0, "k": 1000.0, "kB": 1000.0, "ki": 1024.0, "kiB": 1024.0, "K": 1000.0, "KB": 1000.0, "Ki": 1024.0, "KiB": 1024.0, "M": 1000000.0, "MB": 1000000.0, "Mi": 1048576.0, "MiB": 1048576.0, "G": 1000000000.0, "GB": 1000000000.0, "Gi": 1073741824.0, "GiB": 1073741824.0, "T": 1000000000000.0, "TB": 1000000000000.0, "Ti": 1099511627776.0, "TiB": 1099511627776.0, "P": 1000000000000000.0, "PB": 1000000000000000.0, "Pi": 1125899906842624.0, "PiB": 1125899906842624.0, "B": 1.0}'
    - name: spellings
      expression: |-
        {
          "log.segment.ms": "log.roll.ms",
          "log.retention.seconds": "log.retention.ms",
          "max.request.size": "message.max.bytes",
          "replication.factor": "default.replication.factor",
          "auto.create.topics.enabled": "auto.create.topics.enable",
          "default.topic.partitions": "num.partitions",
          "default.topic.replications": "default.replication.factor",
          "kafka.batch.max.bytes": "message.max.bytes",
          "log.segment.size": "log.segment.bytes",
          "cleanup.policy": "log.cleanup.policy",
          "delete.retention.ms": "log.cleaner.delete.retention.ms",
          "flush.messages": "log.flush.interval.messages",
          "flush.ms": "log.flush.interval.ms",
          "index.interval.bytes": "log.index.interval.bytes",
          "max.compaction.lag.ms": "log.cleaner.max.compaction.lag.ms",
          "max.message.bytes": "message.max.bytes",
          "message.timestamp.after.max.ms": "log.message.timestamp.after.max.ms",
          "message.timestamp.before.max.ms": "log.message.timestamp.before.max.ms",
          "message.timestamp.type": "log.message.timestamp.type",
          "min.cleanable.dirty.ratio": "log.cleaner.min.cleanable.ratio",
          "min.compaction.lag.ms": "log.cleaner.min.compaction.lag.ms",
          "retention.bytes": "log.retention.bytes",
          "retention.ms": "log.retention.ms",
          "segment.bytes": "log.segment.bytes",
          "segment.ms": "log.roll.ms",
          "file.delete.delay.ms": "log.segment.delete.delay.ms",
          "local.retention.bytes": "log.local.retention.bytes",
          "local.retention.ms": "log.local.retention.ms",
          "preallocate": "log.preallocate",
          "remote.copy.lag.bytes": "log.remote.copy.lag.bytes",
          "remote.copy.lag.ms": "log.remote.copy.lag.ms",
          "segment.index.bytes": "log.index.size.max.bytes",
          "segment.jitter.ms": "log.roll.jitter.ms"
        }
    - name: explanations
      expression: |-
        [
          ["^(ssl\\.|listener\\.|authorizer\\.|sasl\\.enabled\\.mechanisms$|super\\.users$|allow\\.everyone\\.)", "this follows from spec.tls, the authentication fields and Users; remove it."],
          ["^((node\\.id|broker\\.(id|rack|node\\.name)|log\\.dirs?|pid\\.file|(advertised\\.)?(listeners|host\\.name|port)|admin\\.token\\.file)$|(cluster|store)\\.)", "the operator sets this; remove it."],
          ["^(log\\.)?message\\.timestamp\\.difference\\.max\\.ms$", "there is no such broker setting. Kafka 4.0 removed it. Use the two keys that have before and after in the place of difference."],
          ["^((log\\.)?message\\.(format\\.version|downconversion\\.enable)|inter\\.broker\\.protocol\\.version|offsets\\.commit\\.required\\.acks|auto\\.include\\.jmx\\.reporter|broker\\.id\\.generation\\.enable|reserved\\.broker\\.max\\.id|control\\.plane\\.listener\\.name|password\\.encoder\\..*)$", "there is no such broker setting. Kafka 4.0 removed it, and nothing takes its place. Remove it."],
          ["^(advertised\\.)?(host\\.name|port)$", "there is no such broker setting. Kafka 3.0 removed it. Use listeners and advertised.listeners."],
          ["^quota\\.(producer|consumer)\\.default$", "there is no such broker setting. Kafka 3.0 removed it. Give users their quotas instead."],
          ["^zookeeper\\.", "there is no such broker setting. Tidemark needs no ZooKeeper, and Kafka 4.0 removed it too. Remove it."],
          ["^confluent\\.", "there is no such broker setting. Only Confluent's brokers have it. Remove it."],
          ["^(redpanda\\.|cloud\\.storage\\.|write\\.caching$|(initial\\.)?retention\\.local\\.target\\.|flush\\.bytes$)", "there is no such broker setting. Only Redpanda has it. Remove it."],
          ["^(strimzi\\.|cruise\\.control\\.)", "there is no such broker setting. It is for a plug-in of Strimzi or Cruise Control, and there are none. Remove it."],
          ["^(acks|retries|linger\\.ms|batch\\.size|buffer\\.memory|enable\\.idempotence|delivery\\.timeout\\.ms|transactional\\.id|(key|value)\\.serializer)$", "there is no such broker setting. It is a setting of producers. Set it in the client."],
          ["^(group\\.id|auto\\.offset\\.reset|enable\\.auto\\.commit|isolation\\.level|session\\.timeout\\.ms|max\\.poll\\..*|max\\.partition\\.fetch\\.bytes|(key|value)\\.deserializer)$", "there is no such broker setting. It is a setting of consumers. Set it in the client."],
          ["^(process\\.roles|controller\\.(listener\\.names|quorum\\..*)|metadata\\.(log|max)\\..*)$", "there is no such broker setting. It is for KRaft. Here the brokers choose a controller among themselves. Remove it."],
          ["^(inter\\.broker\\.listener\\.name|security\\.inter\\.broker\\.protocol|sasl\\.mechanism\\.inter\\.broker\\.protocol)$", "there is no such broker setting. Brokers always reach each other at the listener PEER. Remove it."],
          ["^ssl\\.(keystore\\.|truststore\\.|key\\.password$)", "there is no such broker setting. Tidemark reads PEM files: use ssl.certificate.location, ssl.key.location and ssl.ca.location."],
          ["^(kafka\\.)?metrics?\\.reporters$", "there is no such broker setting. Brokers serve their metrics to Prometheus at /metrics. Remove it."],
          ["^(background\\.threads|queued\\.max\\.requests|log\\.cleaner\\.(threads|io\\..*))$", "there is no such broker setting. It tunes Kafka's threads, which Tidemark does not have. Remove it."],
          ["^(log\\.cleaner|controlled\\.shutdown)\\.enable$", "there is no such broker setting. That is always on. Remove it."],
          ["^(remote\\.log\\.|rsm\\.config\\.|rlmm\\.config\\.)", "there is no such broker setting. There is no remote storage. Remove it."]
        ]
    - name: config
      expression: variables.specs[0].?config.orValue({})
    - name: oldConfig
      expression: "size(variables.specs) > 1 ? variables.specs[1].?config.orValue({}) : {}"
    - name: changed
      expression: |-
        variables.config.filter(key, variables.config[key] != null &&
          !(key in variables.oldConfig && variables.oldConfig[key] == variables.config[key]))
    - name: texts
      expression: |-
        variables.config.map(key, type(variables.config[key]) in [dyn(string), dyn(int), dyn(double), dyn(bool)],
          {"key": string(key), "text": string(variables.config[key]).trim()})
    - name: amounts
      expression: |-
        variables.texts.map(it, it.key in variables.ranges, {"key": dyn(it.key), "amounts": dyn(
          it.text.matches("^[+-]?\\d{1,40}(\\.\\d+)?([eE][+-]?\\d{1,2})?$") && !it.text.matches("\\.\\d{3}$")
            ? [double(it.text)]
            : size(it.text) <= 64 && (it.key in variables.timeUnits
                ? it.text.matches("^(\\d+(\\.\\d+)?(ms|[smhdw]))+$")
                : it.key in variables.sizeKeys && it.text.matches("^\\d+(B|(\\.\\d+)?[kKMGTP]i?B?)$"))
              ? [it.text.findAll("[0-9.]+[a-zA-Z]+").map(part, double(part.find("[0-9.]+")) * variables.units[part.find("[a-zA-Z]+")]).sum()
                / variables.timeUnits[?it.key].orValue(1.0)].map(x, it.key in variables.timeUnits || x > 1e15 ? x : double(int(x + 0.5)))
              : [])})
    - name: numbers
      expression: |-
        variables.amounts.filter(it, it.amounts.exists(x,
          (x * x > 1e18 || [x - double(int(x + (x < 0.0 ? -0.5 : 0.5)))].all(rest, rest * rest < 1e-12)) &&
          variables.ranges[it.key].exists(range, x >= range[0] - 1e-6 && x <= range[1] + 1e-6)))
    - name: goodKeys
      expression: |-
        variables.numbers.map(it, string(it.key)) + variables.texts.map(it,
          it.key in variables.expected && !(it.key in variables.ranges) && it.text.matches(variables.patterns[?it.key].orValue(".")),
          string(it.key))
    - name: badKeys
      expression: variables.changed.filter(key, !(key in variables.goodKeys))
    - name: badOrders
      expression: |-
        (["broker.heartbeat.interval.ms", "broker.session.timeout.ms"].exists(key, key in variables.changed) &&
          (variables.numbers.map(it, it.key == "broker.session.timeout.ms", double(it.amounts[0])) + [2000.0])[0] + 1e-6 <
          (variables.numbers.map(it, it.key == "broker.heartbeat.interval.ms", double(it.amounts[0])) + [200.0])[0] * 2.0 + 0.0
          ? ["spec.config: broker.session.timeout.ms must be at least twice broker.heartbeat.interval.ms. Their defaults are 2000 and 200."] : []) +
        (["group.consumer.heartbeat.interval.ms", "group.consumer.session.timeout.ms"].exists(key, key in variables.changed) &&
          (variables.numbers.map(it, it.key == "group.consumer.session.timeout.ms", double(it.amounts[0])) + [45000.0])[0] + 1e-6 <
          (variables.numbers.map(it, it.key == "group.consumer.heartbeat.interval.ms", double(it.amounts[0])) + [5000.0])[0] * 1.0 + 1.0
          ? ["spec.config: group.consumer.session.timeout.ms must be more than group.consumer.heartbeat.interval.ms. Their defaults are 45000 and 5000."] : []) +
        (["group.min.session.timeout.ms", "group.max.session.timeout.ms"].exists(key, key in variables.changed) &&
          (variables.numbers.map(it, it.key == "group.max.session.timeout.ms", double(it.amounts[0])) + [1800000.0])[0] + 1e-6 <
          (variables.numbers.map(it, it.key == "group.min.session.timeout.ms", double(it.amounts[0])) + [6000.0])[0] * 1.0 + 0.0
          ? ["spec.config: group.max.session.timeout.ms must be at least group.min.session.timeout.ms. Their defaults are 1800000 and 6000."] : [])
    - name: broken
      expression: |-
        variables.specs.map(spec,
          dyn(spec.?format.hasValue() ? [spec.format] : [])
            .map(it, !(it <= 2 || has(spec.image)),
              "spec.format" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the newest format is 2.") +
          dyn(spec.?storage.?className.hasValue() ? [spec.storage.className] : [])
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")),
              "spec.storage.className" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows only lower-case letters and digits there, with '-' or '.' between them.") +
          dyn(spec.?external.?sourceRanges.orValue([]))
            .map(it, !(it.matches("^ *((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(\\.(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}\\/(3[0-2]|[12]?[0-9])|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*\\/(12[0-8]|1[01][0-9]|[1-9]?[0-9])) *$")),
              "spec.external.sourceRanges" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use a range such as 10.0.0.0/8, or 10.0.0.7/32 for one address.") +
          dyn(spec.?external.?sourceRanges.hasValue() ? [spec.external.sourceRanges] : [])
            .map(it, !(size(it) == 0 || spec.external.type == "LoadBalancer"),
              "spec.external.sourceRanges" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": only a LoadBalancer has them; remove them, or change the type.") +
          dyn(spec.?listeners.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["client", "peer", "admin", "bootstrap", "brokers", "plaintext", "ssl"])),
              "spec.listeners[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that name is reserved, as are all of client, peer, admin, bootstrap, brokers, plaintext, ssl; use another.") +
          dyn(spec.?listeners.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it != "external" || !has(spec.external)),
              "spec.listeners[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": spec.external is the listener of that name; use another.") +
          dyn(spec.?listeners.orValue([]).map(item, has(item.port), item.port))
            .map(it, !(!(it in [9091, 9092, 9644]) && (it != 9094 || !has(spec.external)) && spec.listeners.exists_one(other, other.port == it)),
              "spec.listeners[].port" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that port is taken. Brokers use 9091, 9092, 9644, spec.external uses 9094, and each listener needs its own.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(it.authentication != "None" || it.?openToAll.orValue(false) || !(spec.?authentication.orValue("None") != "None" || spec.?external.?authentication.orValue("None") != "None" || spec.listeners.exists(other, other.authentication != "None"))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": with no login, whoever reaches it may do everything, whatever the other listeners ask. Give it a login, or write openToAll: true.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(it.authentication != "Certificate" || (has(it.tls) ? it.tls.?enabled.orValue(true) : has(spec.tls))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": authentication by Certificate needs TLS; give the listener tls: {}.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!it.?tls.?secretName.hasValue() || (has(it.tls) ? it.tls.?enabled.orValue(true) : has(spec.tls))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": tls.secretName has no use with tls.enabled: false; remove one of them.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || ((has(it.tls) ? it.tls.?enabled.orValue(true) : has(spec.tls)))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": a Gateway tells brokers apart by the name in the TLS handshake; give the listener tls: {}.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (has(it.expose.gateway))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": name the Gateway in expose.gateway.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (it.expose.?host.orValue("").contains("{id}"))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": behind a Gateway each broker needs its own name; write an expose.host such as \"broker-{id}.example.com\".") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (([it.expose.?host.orValue("a"), it.expose.?bootstrapHost.orValue("a")] + it.expose.?brokers.orValue([]).map(broker, broker.?host.orValue("a"))).all(host, host.matches("^(([a-z0-9]|\\{id\\})(([-a-z0-9]|\\{id\\})*([a-z0-9]|\\{id\\}))?\\.)*[a-z]([-a-z0-9]|\\{id\\})*$")))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": a route takes only host names in lower case, and no IP address.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (it.expose.?brokers.orValue([]).all(broker, !has(broker.host) || (broker.host != it.expose.?bootstrapHost.orValue("") && it.expose.brokers.exists_one(other, other.?host.orValue("") == broker.host))))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": two of its brokers, or one and bootstrapHost, have the same host; a Gateway needs a name for each.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (spec.listeners.all(other, other.name == it.name || other.?expose.?type.orValue("") != "Gateway" || other.expose.?port.orValue(443) != it.expose.?port.orValue(443) || (other.expose.?host.orValue("a") != it.expose.?host.orValue("b") && other.expose.?bootstrapHost.orValue("a") != it.expose.?bootstrapHost.orValue("b"))))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": another listener has the same host or bootstrapHost on the same port of a Gateway; change one of them.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["NodePort", "LoadBalancer"]) || (!has(it.expose.gateway))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": expose.gateway is only for Gateway; remove it, or change expose.type.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["NodePort"]) || (!has(it.expose.port))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": expose.port is only for LoadBalancer and Gateway; remove it, or change expose.type.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["NodePort", "Gateway"]) || (!has(it.expose.sourceRanges))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": expose.sourceRanges is only for LoadBalancer; remove it, or change expose.type.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (!has(it.expose.firstNodePort))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": expose.firstNodePort is only for NodePort and LoadBalancer; remove it, or change expose.type.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (!has(it.expose.trafficPolicy))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": expose.trafficPolicy is only for NodePort and LoadBalancer; remove it, or change expose.type.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["Gateway"]) || (it.expose.?brokers.orValue([]).all(broker, !has(broker.nodePort)))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": a broker behind a Gateway has no nodePort; remove it.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["LoadBalancer"]) || (it.expose.?sourceRanges.orValue([]).all(range, range.matches("^ *((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(\\.(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}\\/(3[0-2]|[12]?[0-9])|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*\\/(12[0-8]|1[01][0-9]|[1-9]?[0-9])) *$")))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": expose.sourceRanges has what is no range; use a range such as 10.0.0.0/8, or 10.0.0.7/32 for one address.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["NodePort", "LoadBalancer"]) || (!has(it.expose.firstNodePort) || (spec.listeners.map(other, other.?expose.?firstNodePort.orValue(0)) + [spec.?external.?firstNodePort.orValue(0)]).exists_one(first, first > 0 && first - it.expose.firstNodePort <= spec.brokers && it.expose.firstNodePort - first <= spec.brokers))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": its node ports overlap another listener's. Leave room after firstNodePort for each broker.") +
          dyn(spec.?listeners.orValue([]))
            .map(it, !(!(it.?expose.?type.orValue("") in ["NodePort", "LoadBalancer"]) || (it.expose.?brokers.orValue([]).all(broker, !has(broker.nodePort) || spec.listeners.map(other, other.?expose.?brokers.orValue([]).filter(each, each.?nodePort.orValue(0) == broker.nodePort).size()).sum() == 1))),
              "spec.listeners" + " has " + strings.quote(size(it.name) > 80 ? it.name.substring(0, 80) + "..." : it.name) + ": a nodePort in expose.brokers is given twice; each needs its own.") +
          dyn(spec.?resources.?requests.orValue({}))
            .map(it, !(it.matches("^(cpu|memory|ephemeral-storage|hugepages-.+|.+\\/.+)$")),
              "spec.resources.requests" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use cpu, memory or ephemeral-storage.") +
          dyn(spec.?resources.?limits.orValue({}))
            .map(it, !(it.matches("^(cpu|memory|ephemeral-storage|hugepages-.+|.+\\/.+)$")),
              "spec.resources.limits" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use cpu, memory or ephemeral-storage.") +
          dyn(spec.?resources.?requests.orValue({}))
            .map(it, !(!(it in spec.resources.?limits.orValue({})) || !quantity(string(spec.resources.requests[it])).isGreaterThan(quantity(string(spec.resources.limits[it])))),
              "spec.resources.requests" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the request is above its limit.") +
          dyn(spec.?pod.?labels.orValue({}))
            .map(it, !(it.matches("^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")),
              "spec.pod.labels" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": after a prefix such as example.com/, if any, a key has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.") +
          dyn(spec.?pod.?labels.orValue({}).map(key, spec.pod.labels[key]))
            .map(it, !(it.matches("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")),
              "spec.pod.labels" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a label's value has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.") +
          dyn(spec.?pod.?nodeSelector.orValue({}))
            .map(it, !(it.matches("^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")),
              "spec.pod.nodeSelector" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": after a prefix such as example.com/, if any, a key has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.") +
          dyn(spec.?pod.?nodeSelector.orValue({}).map(key, spec.pod.nodeSelector[key]))
            .map(it, !(it.matches("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")),
              "spec.pod.nodeSelector" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a label's value has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.") +
          dyn(spec.?pod.?priorityClassName.hasValue() ? [spec.pod.priorityClassName] : [])
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")),
              "spec.pod.priorityClassName" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows only lower-case letters and digits there, with '-' or '.' between them.") +
          dyn(spec.?pod.?affinity.orValue({}))
            .map(it, !(it in ["nodeAffinity", "podAffinity", "podAntiAffinity"]),
              "spec.pod.affinity" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use one of nodeAffinity, podAffinity, podAntiAffinity.") +
          dyn(spec.?pod.?topologySpreadConstraints.orValue([]))
            .map(it, !(["maxSkew", "topologyKey", "whenUnsatisfiable"].all(name, name in it) && it.all(name, name in ["maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "matchLabelKeys", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"])),
              "spec.pod.topologySpreadConstraints" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a constraint needs maxSkew, topologyKey, whenUnsatisfiable, and may also have labelSelector, matchLabelKeys, minDomains, nodeAffinityPolicy, nodeTaintsPolicy.") +
          dyn(spec.?pod.?topologySpreadConstraints.orValue([]).map(item, has(item.whenUnsatisfiable), item.whenUnsatisfiable))
            .map(it, !(it in ["DoNotSchedule", "ScheduleAnyway"]),
              "spec.pod.topologySpreadConstraints[].whenUnsatisfiable" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use one of DoNotSchedule, ScheduleAnyway.") +
          dyn(spec.?pod.?tolerations.orValue([]))
            .map(it, !(it.?operator.orValue("") == "Exists" ? it.?value.orValue("") == "" : it.?key.orValue("") != ""),
              "spec.pod.tolerations" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": with operator: Exists a toleration has no value, and otherwise it needs a key.") +
          dyn(spec.?pod.?tolerations.orValue([]))
            .map(it, !(!has(it.tolerationSeconds) || it.?effect.orValue("") == "NoExecute"),
              "spec.pod.tolerations" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": tolerationSeconds needs effect: NoExecute.") +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?labels.orValue({}))
            .map(it, !(it.matches("^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")),
              "spec.pools[].pod.labels" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": after a prefix such as example.com/, if any, a key has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?labels.orValue({}).map(key, in3.pod.labels[key]))
            .map(it, !(it.matches("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")),
              "spec.pools[].pod.labels" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a label's value has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?nodeSelector.orValue({}))
            .map(it, !(it.matches("^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")),
              "spec.pools[].pod.nodeSelector" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": after a prefix such as example.com/, if any, a key has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?nodeSelector.orValue({}).map(key, in3.pod.nodeSelector[key]))
            .map(it, !(it.matches("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")),
              "spec.pools[].pod.nodeSelector" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a label's value has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in2, dyn(in2.?pod.?priorityClassName.hasValue() ? [in2.pod.priorityClassName] : [])
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")),
              "spec.pools[].pod.priorityClassName" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows only lower-case letters and digits there, with '-' or '.' between them.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?affinity.orValue({}))
            .map(it, !(it in ["nodeAffinity", "podAffinity", "podAntiAffinity"]),
              "spec.pools[].pod.affinity" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use one of nodeAffinity, podAffinity, podAntiAffinity.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?topologySpreadConstraints.orValue([]))
            .map(it, !(["maxSkew", "topologyKey", "whenUnsatisfiable"].all(name, name in it) && it.all(name, name in ["maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "matchLabelKeys", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"])),
              "spec.pools[].pod.topologySpreadConstraints" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a constraint needs maxSkew, topologyKey, whenUnsatisfiable, and may also have labelSelector, matchLabelKeys, minDomains, nodeAffinityPolicy, nodeTaintsPolicy.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?topologySpreadConstraints.orValue([]).map(item, has(item.whenUnsatisfiable), item.whenUnsatisfiable))
            .map(it, !(it in ["DoNotSchedule", "ScheduleAnyway"]),
              "spec.pools[].pod.topologySpreadConstraints[].whenUnsatisfiable" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use one of DoNotSchedule, ScheduleAnyway.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?tolerations.orValue([]))
            .map(it, !(it.?operator.orValue("") == "Exists" ? it.?value.orValue("") == "" : it.?key.orValue("") != ""),
              "spec.pools[].pod.tolerations" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": with operator: Exists a toleration has no value, and otherwise it needs a key.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?tolerations.orValue([]))
            .map(it, !(!has(it.tolerationSeconds) || it.?effect.orValue("") == "NoExecute"),
              "spec.pools[].pod.tolerations" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": tolerationSeconds needs effect: NoExecute.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pod.?env.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!it.matches("^(TIDEMARK_.*|POD_NAME|POD_IP|NODE_NAME|BROKER_DOMAIN|PATH)$")),
              "spec.pod.env[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the operator sets that variable itself. A broker's settings belong in spec.config.") +
          dyn(spec.?pod.?volumes.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")),
              "spec.pod.volumes[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows up to 63 lower-case letters, digits and inner '-' there.") +
          dyn(spec.?pod.?volumes.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls"))),
              "spec.pod.volumes[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the operator has a volume of that name; use another.") +
          dyn(spec.?pod.?volumeMounts.orValue([]).map(item, has(item.name), item.name))
            .map(it, !((it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls")) || ([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({}))).exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))),
              "spec.pod.volumeMounts[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": there is no such volume; add it to volumes, or correct the name.") +
          dyn(spec.?pod.?volumeMounts.orValue([]).map(item, has(item.mountPath), item.mountPath))
            .map(it, !(it.matches("^(\\/([^/.][^/]*|\\.[^/.][^/]*|\\.\\.[^/]+))*\\/?$")),
              "spec.pod.volumeMounts[].mountPath" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use an absolute path without ., .. or //.") +
          dyn(spec.?pod.?volumeMounts.orValue([]).map(item, has(item.mountPath), item.mountPath))
            .map(it, !([it.endsWith("/") ? it : it + "/"].all(folder, !["/var/lib/tidemark/", "/etc/tidemark/", "/app/", "/var/run/secrets/kubernetes.io/", "/run/secrets/kubernetes.io/", "/usr/local/bin/node/", "/usr/local/bin/tidemark/"].exists(own, own.startsWith(folder) || folder.startsWith(own)))),
              "spec.pod.volumeMounts[].mountPath" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that overlaps the broker's own files; mount it outside /var/lib/tidemark, /etc/tidemark, /app, /var/run/secrets/kubernetes.io and /usr/local/bin.") +
          dyn(spec.?pod.?sidecars.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")),
              "spec.pod.sidecars[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows up to 63 lower-case letters, digits and inner '-' there.") +
          dyn(spec.?pod.?sidecars.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it != "broker"),
              "spec.pod.sidecars[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that is the broker's own container. To change it, use env, volumeMounts and containerSecurityContext.") +
          dyn(spec.?pod.?sidecars.orValue([])).map(in3, dyn(in3.?volumeMounts.orValue([]).map(item, has(item.name), item.name))
            .map(it, !((it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls")) || ([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({}))).exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))),
              "spec.pod.sidecars[].volumeMounts[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": there is no such volume; add it to volumes, or correct the name.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pod.?sidecars.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.containerPort), item.containerPort))
            .map(it, !(!(it in [9091, 9092, 9644]) && !(it == 9094 && has(spec.external)) && spec.?listeners.orValue([]).all(each, each.port != it)),
              "spec.pod.sidecars[].ports[].containerPort" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the broker listens on that port; use another.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pod.?sidecars.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["peer", "client", "admin", "external"]) && spec.?listeners.orValue([]).all(each, each.name != it)),
              "spec.pod.sidecars[].ports[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Services and PodMonitors find a port of the broker by that name; use another.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pod.?initContainers.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")),
              "spec.pod.initContainers[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows up to 63 lower-case letters, digits and inner '-' there.") +
          dyn(spec.?pod.?initContainers.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it != "broker"),
              "spec.pod.initContainers[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that is the broker's own container. To change it, use env, volumeMounts and containerSecurityContext.") +
          dyn(spec.?pod.?initContainers.orValue([])).map(in3, dyn(in3.?volumeMounts.orValue([]).map(item, has(item.name), item.name))
            .map(it, !((it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls")) || ([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({}))).exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))),
              "spec.pod.initContainers[].volumeMounts[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": there is no such volume; add it to volumes, or correct the name.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pod.?initContainers.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.containerPort), item.containerPort))
            .map(it, !(!(it in [9091, 9092, 9644]) && !(it == 9094 && has(spec.external)) && spec.?listeners.orValue([]).all(each, each.port != it)),
              "spec.pod.initContainers[].ports[].containerPort" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the broker listens on that port; use another.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pod.?initContainers.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["peer", "client", "admin", "external"]) && spec.?listeners.orValue([]).all(each, each.name != it)),
              "spec.pod.initContainers[].ports[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Services and PodMonitors find a port of the broker by that name; use another.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?env.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!it.matches("^(TIDEMARK_.*|POD_NAME|POD_IP|NODE_NAME|BROKER_DOMAIN|PATH)$")),
              "spec.pools[].pod.env[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the operator sets that variable itself. A broker's settings belong in spec.config.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?volumes.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")),
              "spec.pools[].pod.volumes[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows up to 63 lower-case letters, digits and inner '-' there.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?volumes.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls"))),
              "spec.pools[].pod.volumes[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the operator has a volume of that name; use another.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?volumeMounts.orValue([]).map(item, has(item.name), item.name))
            .map(it, !((it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls")) || ([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({}))).exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))),
              "spec.pools[].pod.volumeMounts[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": there is no such volume; add it to volumes, or correct the name.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?volumeMounts.orValue([]).map(item, has(item.mountPath), item.mountPath))
            .map(it, !(it.matches("^(\\/([^/.][^/]*|\\.[^/.][^/]*|\\.\\.[^/]+))*\\/?$")),
              "spec.pools[].pod.volumeMounts[].mountPath" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use an absolute path without ., .. or //.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?volumeMounts.orValue([]).map(item, has(item.mountPath), item.mountPath))
            .map(it, !([it.endsWith("/") ? it : it + "/"].all(folder, !["/var/lib/tidemark/", "/etc/tidemark/", "/app/", "/var/run/secrets/kubernetes.io/", "/run/secrets/kubernetes.io/", "/usr/local/bin/node/", "/usr/local/bin/tidemark/"].exists(own, own.startsWith(folder) || folder.startsWith(own)))),
              "spec.pools[].pod.volumeMounts[].mountPath" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that overlaps the broker's own files; mount it outside /var/lib/tidemark, /etc/tidemark, /app, /var/run/secrets/kubernetes.io and /usr/local/bin.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?sidecars.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")),
              "spec.pools[].pod.sidecars[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows up to 63 lower-case letters, digits and inner '-' there.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?sidecars.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it != "broker"),
              "spec.pools[].pod.sidecars[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that is the broker's own container. To change it, use env, volumeMounts and containerSecurityContext.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in6, dyn(in6.?pod.?sidecars.orValue([])).map(in3, dyn(in3.?volumeMounts.orValue([]).map(item, has(item.name), item.name))
            .map(it, !((it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls")) || ([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({}))).exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))),
              "spec.pools[].pod.sidecars[].volumeMounts[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": there is no such volume; add it to volumes, or correct the name.")).map(found, size(found) > 0, found.join(" "))).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in6, dyn(in6.?pod.?sidecars.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.containerPort), item.containerPort))
            .map(it, !(!(it in [9091, 9092, 9644]) && !(it == 9094 && has(spec.external)) && spec.?listeners.orValue([]).all(each, each.port != it)),
              "spec.pools[].pod.sidecars[].ports[].containerPort" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the broker listens on that port; use another.")).map(found, size(found) > 0, found.join(" "))).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in6, dyn(in6.?pod.?sidecars.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["peer", "client", "admin", "external"]) && spec.?listeners.orValue([]).all(each, each.name != it)),
              "spec.pools[].pod.sidecars[].ports[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Services and PodMonitors find a port of the broker by that name; use another.")).map(found, size(found) > 0, found.join(" "))).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?initContainers.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")),
              "spec.pools[].pod.initContainers[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows up to 63 lower-case letters, digits and inner '-' there.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?initContainers.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(it != "broker"),
              "spec.pools[].pod.initContainers[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that is the broker's own container. To change it, use env, volumeMounts and containerSecurityContext.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in6, dyn(in6.?pod.?initContainers.orValue([])).map(in3, dyn(in3.?volumeMounts.orValue([]).map(item, has(item.name), item.name))
            .map(it, !((it in ["data", "config", "zones", "addresses", "secrets", "tls", "certificate", "client-tls"] || (it == "external-tls" && has(spec.external)) || spec.?listeners.orValue([]).exists(each, it == each.name + "-tls")) || ([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({}))).exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))),
              "spec.pools[].pod.initContainers[].volumeMounts[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": there is no such volume; add it to volumes, or correct the name.")).map(found, size(found) > 0, found.join(" "))).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in6, dyn(in6.?pod.?initContainers.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.containerPort), item.containerPort))
            .map(it, !(!(it in [9091, 9092, 9644]) && !(it == 9094 && has(spec.external)) && spec.?listeners.orValue([]).all(each, each.port != it)),
              "spec.pools[].pod.initContainers[].ports[].containerPort" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": the broker listens on that port; use another.")).map(found, size(found) > 0, found.join(" "))).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in6, dyn(in6.?pod.?initContainers.orValue([])).map(in3, dyn(in3.?ports.orValue([]).map(item, has(item.name), item.name))
            .map(it, !(!(it in ["peer", "client", "admin", "external"]) && spec.?listeners.orValue([]).all(each, each.name != it)),
              "spec.pools[].pod.initContainers[].ports[].name" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Services and PodMonitors find a port of the broker by that name; use another.")).map(found, size(found) > 0, found.join(" "))).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in2, dyn(in2.?storage.?className.hasValue() ? [in2.storage.className] : [])
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")),
              "spec.pools[].storage.className" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows only lower-case letters and digits there, with '-' or '.' between them.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?resources.?requests.orValue({}))
            .map(it, !(it.matches("^(cpu|memory|ephemeral-storage|hugepages-.+|.+\\/.+)$")),
              "spec.pools[].resources.requests" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use cpu, memory or ephemeral-storage.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?resources.?limits.orValue({}))
            .map(it, !(it.matches("^(cpu|memory|ephemeral-storage|hugepages-.+|.+\\/.+)$")),
              "spec.pools[].resources.limits" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use cpu, memory or ephemeral-storage.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?labels.orValue({}))
            .map(it, !(it.matches("^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")),
              "spec.pools[].pod.labels" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": after a prefix such as example.com/, if any, a key has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?labels.orValue({}).map(key, in3.pod.labels[key]))
            .map(it, !(it.matches("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")),
              "spec.pools[].pod.labels" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a label's value has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?nodeSelector.orValue({}))
            .map(it, !(it.matches("^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")),
              "spec.pools[].pod.nodeSelector" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": after a prefix such as example.com/, if any, a key has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?nodeSelector.orValue({}).map(key, in3.pod.nodeSelector[key]))
            .map(it, !(it.matches("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")),
              "spec.pools[].pod.nodeSelector" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a label's value has up to 63 letters, digits, '-', '_' and '.', and starts and ends with a letter or a digit.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in2, dyn(in2.?pod.?priorityClassName.hasValue() ? [in2.pod.priorityClassName] : [])
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")),
              "spec.pools[].pod.priorityClassName" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows only lower-case letters and digits there, with '-' or '.' between them.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?affinity.orValue({}))
            .map(it, !(it in ["nodeAffinity", "podAffinity", "podAntiAffinity"]),
              "spec.pools[].pod.affinity" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use one of nodeAffinity, podAffinity, podAntiAffinity.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?topologySpreadConstraints.orValue([]))
            .map(it, !(["maxSkew", "topologyKey", "whenUnsatisfiable"].all(name, name in it) && it.all(name, name in ["maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "matchLabelKeys", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"])),
              "spec.pools[].pod.topologySpreadConstraints" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a constraint needs maxSkew, topologyKey, whenUnsatisfiable, and may also have labelSelector, matchLabelKeys, minDomains, nodeAffinityPolicy, nodeTaintsPolicy.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in4, dyn(in4.?pod.?topologySpreadConstraints.orValue([]).map(item, has(item.whenUnsatisfiable), item.whenUnsatisfiable))
            .map(it, !(it in ["DoNotSchedule", "ScheduleAnyway"]),
              "spec.pools[].pod.topologySpreadConstraints[].whenUnsatisfiable" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": use one of DoNotSchedule, ScheduleAnyway.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?tolerations.orValue([]))
            .map(it, !(it.?operator.orValue("") == "Exists" ? it.?value.orValue("") == "" : it.?key.orValue("") != ""),
              "spec.pools[].pod.tolerations" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": with operator: Exists a toleration has no value, and otherwise it needs a key.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([])).map(in3, dyn(in3.?pod.?tolerations.orValue([]))
            .map(it, !(!has(it.tolerationSeconds) || it.?effect.orValue("") == "NoExecute"),
              "spec.pools[].pod.tolerations" + (type(it) in [dyn(string), dyn(int)] ? " has " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": tolerationSeconds needs effect: NoExecute.")).map(found, size(found) > 0, found.join(" ")) +
          dyn(spec.?pools.orValue([]).map(item, has(item.resources), item.resources))
            .map(it, !(it.?requests.orValue({}).all(name, !(name in it.?limits.orValue({})) || !quantity(string(it.requests[name])).isGreaterThan(quantity(string(it.limits[name]))))),
              "spec.pools[].resources" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": a request is above its limit.") +
          dyn(spec.?drainedBrokers.hasValue() ? [spec.drainedBrokers] : [])
            .map(it, !(size(spec.?pools.orValue([])) > 0 || size(it) < spec.brokers || !(0 in it) || it.exists(id, id + 1 < spec.brokers && !(id + 1 in it))),
              "spec.drainedBrokers" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that is every broker. Leave some out, or add brokers."))
    - name: badChanges
      expression: "[]"
    - name: faults
      expression: |-
        variables.broken[0].filter(fault, size(variables.broken) == 1 || !(fault in variables.broken[1])) +
          variables.badChanges + variables.badOrders
  validations:
    - expression: size(variables.badKeys) + size(variables.faults) == 0
      message: The Cluster is not valid. "tidemark check -f" tells why.
      messageExpression: |-
        [[0, 1, 2, 3, 4].map(at, at < size(variables.badKeys), variables.badKeys[at]).map(key, "spec.config[" + strings.quote(size(key) > 80 ? key.substring(0, 80) + "..." : key) + "]" + (
          !variables.texts.exists(it, it.key == key) ? ": use text, a number or a boolean. A key is written with its dots, and a list as text with commas." :
          [string(variables.config[key])].map(text, " is " + strings.quote(size(text) > 80 ? text.substring(0, 80) + "..." : text) + ": " + (
            key in variables.expected ? "expected " + variables.expected[key] :
            [key.lowerAscii().replace("_", ".").replace("-", ".").find("^.{0,60}")].map(name,
              name in variables.spellings
                ? "there is no such broker setting. Write " + variables.spellings[name] +
                  (text.matches("^[a-zA-Z0-9,.-]{1,40}$") ? ": " + text + (!text.matches("^[0-9]+$") ? "" : {"hours": "h", "minutes": "m", "seconds": "s"}[?name.find("[a-z]*$")].orValue("")) : "") + "."
                : variables.explanations.exists(it, name.matches(it[0]))
                  ? variables.explanations.filter(it, name.matches(it[0]))[0][1]
                  : "there is no such broker setting. The nearest valid name is " + [name.findAll("..") + ("-" + name).findAll("..")].map(pairs,
                    [variables.expected.map(each, each)].map(names,
                      [names.map(each, double(size(pairs.filter(pair, ("-" + each).contains(pair)))) / double(size(each) + size(name)))].map(scores,
                        names[scores.indexOf(scores.max())])[0])[0])[0] + ".")[0]))[0])) +
        [0, 1, 2, 3, 4].map(at, at < size(variables.faults), variables.faults[at])].map(shown, shown.join(" ") +
          (size(variables.badKeys) + size(variables.faults) > size(shown) ? " \"tidemark check -f\" lists the rest." : ""))[0]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidemark-clusters
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  policyName: tidemark-clusters
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidemark-topics
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups:
          - tidemark.dev
        apiVersions:
          - v1
        resources:
          - topics
        operations:
          - CREATE
          - UPDATE
  matchConditions:
    - name: new-spec
      expression: oldObject == null || dyn(object).spec != dyn(oldObject).spec
  variables:
    - name: specs
      expression: "oldObject == null ? [dyn(object).spec] : [dyn(object).spec, dyn(oldObject).spec]"
    - name: expected
      expression: |-
        {
          "cleanup.policy": "delete, compact, both with a comma between them, or nothing.",
          "compression.gzip.level": "-1, or a whole number from 1 to 9.",
          "compression.type": "one of producer, uncompressed, gzip, snappy, lz4, zstd.",
          "compression.zstd.level": "a whole number from -131072 to 22.",
          "delete.retention.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "flush.messages": "a 64-bit whole number of at least 1.",
          "flush.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "follower.replication.throttled.replicas": "* or partition:broker pairs, separated by commas.",
          "index.interval.bytes": "a whole number from 0 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "leader.replication.throttled.replicas": "* or partition:broker pairs, separated by commas.",
          "max.compaction.lag.ms": "a 64-bit whole number of at least 1. It may have a unit, as in 12h or 7d.",
          "max.decompressed.message.bytes": "a whole number from 1 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "max.message.bytes": "a whole number from 0 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "message.timestamp.after.max.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "message.timestamp.before.max.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "message.timestamp.type": "one of CreateTime, LogAppendTime.",
          "min.cleanable.dirty.ratio": "a number from 0 to 1.",
          "min.compaction.lag.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "min.insync.replicas": "a whole number from 1 to 2147483647.",
          "retention.bytes": "a 64-bit whole number. It may have a unit, as in 100Mi or 1Gi.",
          "retention.ms": "a 64-bit whole number of at least -1. It may have a unit, as in 12h or 7d.",
          "segment.bytes": "a whole number from 1048576 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "segment.ms": "a 64-bit whole number of at least 1. It may have a unit, as in 12h or 7d.",
          "unclean.leader.election.enable": "true or false.",
          "compression.lz4.level": "a whole number from 1 to 17.",
          "errors.deadletterqueue.group.enable": "true or false.",
          "file.delete.delay.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d.",
          "local.retention.bytes": "a 64-bit whole number of at least -2. It may have a unit, as in 100Mi or 1Gi.",
          "local.retention.ms": "a 64-bit whole number of at least -2. It may have a unit, as in 12h or 7d.",
          "preallocate": "true or false.",
          "remote.copy.lag.bytes": "a 64-bit whole number of at least -1. It may have a unit, as in 100Mi or 1Gi.",
          "remote.copy.lag.ms": "a 64-bit whole number of at least -1. It may have a unit, as in 12h or 7d.",
          "remote.log.copy.disable": "true or false.",
          "remote.log.delete.on.disable": "true or false.",
          "remote.storage.enable": "false, the only value supported.",
          "segment.index.bytes": "a whole number from 4 to 2147483647. It may have a unit, as in 100Mi or 1Gi.",
          "segment.jitter.ms": "a 64-bit whole number of at least 0. It may have a unit, as in 12h or 7d."
        }
    - name: ranges
      expression: |-
        {
          "compression.gzip.level": [[-1.0,-1.0],[1.0,9.0]],
          "compression.zstd.level": [[-131072.0,22.0]],
          "delete.retention.ms": [[0.0,9.223372036854776e+18]],
          "flush.messages": [[1.0,9.223372036854776e+18]],
          "flush.ms": [[0.0,9.223372036854776e+18]],
          "index.interval.bytes": [[0.0,2147483647.0]],
          "max.compaction.lag.ms": [[1.0,9.223372036854776e+18]],
          "max.decompressed.message.bytes": [[1.0,2147483647.0]],
          "max.message.bytes": [[0.0,2147483647.0]],
          "message.timestamp.after.max.ms": [[0.0,9.223372036854776e+18]],
          "message.timestamp.before.max.ms": [[0.0,9.223372036854776e+18]],
          "min.compaction.lag.ms": [[0.0,9.223372036854776e+18]],
          "min.insync.replicas": [[1.0,2147483647.0]],
          "retention.bytes": [[-9.223372036854776e+18,9.223372036854776e+18]],
          "retention.ms": [[-1.0,9.223372036854776e+18]],
          "segment.bytes": [[1048576.0,2147483647.0]],
          "segment.ms": [[1.0,9.223372036854776e+18]],
          "compression.lz4.level": [[1.0,17.0]],
          "file.delete.delay.ms": [[0.0,9.223372036854776e+18]],
          "local.retention.bytes": [[-2.0,9.223372036854776e+18]],
          "local.retention.ms": [[-2.0,9.223372036854776e+18]],
          "remote.copy.lag.bytes": [[-1.0,9.223372036854776e+18]],
          "remote.copy.lag.ms": [[-1.0,9.223372036854776e+18]],
          "segment.index.bytes": [[4.0,2147483647.0]],
          "segment.jitter.ms": [[0.0,9.223372036854776e+18]]
        }
    - name: patterns
      expression: |-
        {
          "cleanup.policy": "^(((delete|compact)(\\s*,\\s*(delete|compact))*)?)$",
          "compression.type": "^(producer|uncompressed|gzip|snappy|lz4|zstd)$",
          "follower.replication.throttled.replicas": "^([\\s,]*((\\*[\\s,]*)+|(\\d+:\\d+[\\s,]*)*))$",
          "leader.replication.throttled.replicas": "^([\\s,]*((\\*[\\s,]*)+|(\\d+:\\d+[\\s,]*)*))$",
          "message.timestamp.type": "^(CreateTime|LogAppendTime)$",
          "min.cleanable.dirty.ratio": "^(\\+?(0*\\.\\d+|0+\\.?|0*1(\\.0*)?|[\\d.]+[eE][+-]?\\d+))$",
          "unclean.leader.election.enable": "^((?i:true|false))$",
          "errors.deadletterqueue.group.enable": "^((?i:true|false))$",
          "preallocate": "^((?i:true|false))$",
          "remote.log.copy.disable": "^((?i:true|false))$",
          "remote.log.delete.on.disable": "^((?i:true|false))$",
          "remote.storage.enable": "^((?i:false))$"
        }
    - name: timeUnits
      expression: |-
        {
          "delete.retention.ms": 1.0,
          "flush.ms": 1.0,
          "max.compaction.lag.ms": 1.0,
          "message.timestamp.after.max.ms": 1.0,
          "message.timestamp.before.max.ms": 1.0,
          "min.compaction.lag.ms": 1.0,
          "retention.ms": 1.0,
          "segment.ms": 1.0,
          "file.delete.delay.ms": 1.0,
          "local.retention.ms": 1.0,
          "remote.copy.lag.ms": 1.0,
          "segment.jitter.ms": 1.0
        }
    - name: sizeKeys
      expression: '["index.interval.bytes", "max.decompressed.message.bytes", "max.message.bytes", "retention.bytes", "segment.bytes", "local.retention.bytes", "remote.copy.lag.bytes", "segment.index.bytes"]'
    - name: units
      expression: '{"w": 604800000.0, "d": 86400000.0, "h": 3600000.0, "m": 60000.0, "s": 1000.0, "ms": 1.0, "k": 1000.0, "kB": 1000.0, "ki": 1024.0, "kiB": 1024.0, "K": 1000.0, "KB": 1000.0, "Ki": 1024.0, "KiB": 1024.0, "M": 1000000.0, "MB": 1000000.0, "Mi": 1048576.0, "MiB": 1048576.0, "G": 1000000000.0, "GB": 1000000000.0, "Gi": 1073741824.0, "GiB": 1073741824.0, "T": 1000000000000.0, "TB": 1000000000000.0, "Ti": 1099511627776.0, "TiB": 1099511627776.0, "P": 1000000000000000.0, "PB": 1000000000000000.0, "Pi": 1125899906842624.0, "PiB": 1125899906842624.0, "B": 1.0}'
    - name: spellings
      expression: |-
        {
          "log.retention.hours": "retention.ms",
          "log.retention.minutes": "retention.ms",
          "log.roll.hours": "segment.ms",
          "retention.hours": "retention.ms",
          "retention.minutes": "retention.ms",
          "retention.seconds": "retention.ms",
          "retention.size": "retention.bytes",
          "segment.size": "segment.bytes",
          "max.request.size": "max.message.bytes",
          "min.isr": "min.insync.replicas",
          "compression": "compression.type",
          "retention": "retention.ms",
          "log.cleanup.policy": "cleanup.policy",
          "log.cleaner.delete.retention.ms": "delete.retention.ms",
          "log.flush.interval.messages": "flush.messages",
          "log.flush.interval.ms": "flush.ms",
          "log.index.interval.bytes": "index.interval.bytes",
          "log.cleaner.max.compaction.lag.ms": "max.compaction.lag.ms",
          "message.max.bytes": "max.message.bytes",
          "log.message.timestamp.after.max.ms": "message.timestamp.after.max.ms",
          "log.message.timestamp.before.max.ms": "message.timestamp.before.max.ms",
          "log.message.timestamp.type": "message.timestamp.type",
          "log.cleaner.min.cleanable.ratio": "min.cleanable.dirty.ratio",
          "log.cleaner.min.compaction.lag.ms": "min.compaction.lag.ms",
          "log.retention.bytes": "retention.bytes",
          "log.retention.ms": "retention.ms",
          "log.segment.bytes": "segment.bytes",
          "log.roll.ms": "segment.ms",
          "log.segment.delete.delay.ms": "file.delete.delay.ms",
          "log.local.retention.bytes": "local.retention.bytes",
          "log.local.retention.ms": "local.retention.ms",
          "log.preallocate": "preallocate",
          "log.remote.copy.lag.bytes": "remote.copy.lag.bytes",
          "log.remote.copy.lag.ms": "remote.copy.lag.ms",
          "log.index.size.max.bytes": "segment.index.bytes",
          "log.roll.jitter.ms": "segment.jitter.ms"
        }
    - name: explanations
      expression: |-
        [
          ["^(num\\.)?partitions$", "there is no such topic setting. The number of partitions is no setting. Give it as spec.partitions, or by --partitions."],
          ["^(replicas|(default\\.)?replication\\.?factor)$", "there is no such topic setting. The number of replicas is no setting. Give it as spec.replicas, or by --replicas."],
          ["^(log\\.)?message\\.timestamp\\.difference\\.max\\.ms$", "there is no such topic setting. Kafka 4.0 removed it. Use the two keys that have before and after in the place of difference."],
          ["^((log\\.)?message\\.(format\\.version|downconversion\\.enable)|inter\\.broker\\.protocol\\.version|offsets\\.commit\\.required\\.acks|auto\\.include\\.jmx\\.reporter|broker\\.id\\.generation\\.enable|reserved\\.broker\\.max\\.id|control\\.plane\\.listener\\.name|password\\.encoder\\..*)$", "there is no such topic setting. Kafka 4.0 removed it, and nothing takes its place. Remove it."],
          ["^(advertised\\.)?(host\\.name|port)$", "there is no such topic setting. Kafka 3.0 removed it. Use listeners and advertised.listeners."],
          ["^quota\\.(producer|consumer)\\.default$", "there is no such topic setting. Kafka 3.0 removed it. Give users their quotas instead."],
          ["^zookeeper\\.", "there is no such topic setting. Tidemark needs no ZooKeeper, and Kafka 4.0 removed it too. Remove it."],
          ["^confluent\\.", "there is no such topic setting. Only Confluent's brokers have it. Remove it."],
          ["^(redpanda\\.|cloud\\.storage\\.|write\\.caching$|(initial\\.)?retention\\.local\\.target\\.|flush\\.bytes$)", "there is no such topic setting. Only Redpanda has it. Remove it."],
          ["^(strimzi\\.|cruise\\.control\\.)", "there is no such topic setting. It is for a plug-in of Strimzi or Cruise Control, and there are none. Remove it."],
          ["^(acks|retries|linger\\.ms|batch\\.size|buffer\\.memory|enable\\.idempotence|delivery\\.timeout\\.ms|transactional\\.id|(key|value)\\.serializer)$", "there is no such topic setting. It is a setting of producers. Set it in the client."],
          ["^(group\\.id|auto\\.offset\\.reset|enable\\.auto\\.commit|isolation\\.level|session\\.timeout\\.ms|max\\.poll\\..*|max\\.partition\\.fetch\\.bytes|(key|value)\\.deserializer)$", "there is no such topic setting. It is a setting of consumers. Set it in the client."],
          ["^(auto\\.create\\.topics\\.enable|delete\\.topic\\.enable|(offsets|transaction|group|broker|socket|replica)\\..*)$", "there is no such topic setting. It is a setting of brokers, which a single topic cannot have."]
        ]
    - name: config
      expression: variables.specs[0].?config.orValue({})
    - name: oldConfig
      expression: "size(variables.specs) > 1 ? variables.specs[1].?config.orValue({}) : {}"
    - name: changed
      expression: |-
        variables.config.filter(key, variables.config[key] != null &&
          !(key in variables.oldConfig && variables.oldConfig[key] == variables.config[key]))
    - name: texts
      expression: |-
        variables.config.map(key, type(variables.config[key]) in [dyn(string), dyn(int), dyn(double), dyn(bool)],
          {"key": string(key), "text": string(variables.config[key]).trim()})
    - name: amounts
      expression: |-
        variables.texts.map(it, it.key in variables.ranges, {"key": dyn(it.key), "amounts": dyn(
          it.text.matches("^[+-]?\\d{1,40}(\\.\\d+)?([eE][+-]?\\d{1,2})?$") && !it.text.matches("\\.\\d{3}$")
            ? [double(it.text)]
            : size(it.text) <= 64 && (it.key in variables.timeUnits
                ? it.text.matches("^(\\d+(\\.\\d+)?(ms|[smhdw]))+$")
                : it.key in variables.sizeKeys && it.text.matches("^\\d+(B|(\\.\\d+)?[kKMGTP]i?B?)$"))
              ? [it.text.findAll("[0-9.]+[a-zA-Z]+").map(part, double(part.find("[0-9.]+")) * variables.units[part.find("[a-zA-Z]+")]).sum()
                / variables.timeUnits[?it.key].orValue(1.0)].map(x, it.key in variables.timeUnits || x > 1e15 ? x : double(int(x + 0.5)))
              : [])})
    - name: numbers
      expression: |-
        variables.amounts.filter(it, it.amounts.exists(x,
          (x * x > 1e18 || [x - double(int(x + (x < 0.0 ? -0.5 : 0.5)))].all(rest, rest * rest < 1e-12)) &&
          variables.ranges[it.key].exists(range, x >= range[0] - 1e-6 && x <= range[1] + 1e-6)))
    - name: goodKeys
      expression: |-
        variables.numbers.map(it, string(it.key)) + variables.texts.map(it,
          it.key in variables.expected && !(it.key in variables.ranges) && it.text.matches(variables.patterns[?it.key].orValue(".")),
          string(it.key))
    - name: badKeys
      expression: variables.changed.filter(key, !(key in variables.goodKeys))
    - name: badOrders
      expression: |-
        (["min.compaction.lag.ms", "max.compaction.lag.ms"].exists(key, key in variables.changed) &&
          (variables.numbers.map(it, it.key == "max.compaction.lag.ms", double(it.amounts[0])) + [9.223372036854776e+18])[0] + 1e-6 <
          (variables.numbers.map(it, it.key == "min.compaction.lag.ms", double(it.amounts[0])) + [0.0])[0] * 1.0 + 0.0
          ? ["spec.config: max.compaction.lag.ms must be at least min.compaction.lag.ms. Their defaults are 9223372036854775807 and 0."] : [])
    - name: broken
      expression: |-
        variables.specs.map(spec,
          dyn(spec.?topicName.hasValue() ? [spec.topicName] : [])
            .map(it, !(!(it in ["__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata", ".", ".."])),
              "spec.topicName" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that name is reserved; use another."))
    - name: badChanges
      expression: |-
        size(variables.specs) > 1 && !variables.specs.exists(spec, spec.?paused.orValue(false)) &&
          has(variables.specs[0].partitions) && variables.specs[0].partitions != variables.specs[1].?partitions.orValue(0) &&
          variables.specs[0].cluster == variables.specs[1].cluster &&
          variables.specs[0].partitions < dyn(oldObject).?status.?partitions.orValue(0)
        ? ["spec.partitions is " + string(variables.specs[0].partitions) + ": a topic cannot lose partitions; set it to " +
          string(dyn(oldObject).status.partitions) + " or more."]
        : []
    - name: faults
      expression: |-
        variables.broken[0].filter(fault, size(variables.broken) == 1 || !(fault in variables.broken[1])) +
          variables.badChanges + variables.badOrders
  validations:
    - expression: size(variables.badKeys) + size(variables.faults) == 0
      message: The Topic is not valid. "tidemark check -f" tells why.
      messageExpression: |-
        [[0, 1, 2, 3, 4].map(at, at < size(variables.badKeys), variables.badKeys[at]).map(key, "spec.config[" + strings.quote(size(key) > 80 ? key.substring(0, 80) + "..." : key) + "]" + (
          !variables.texts.exists(it, it.key == key) ? ": use text, a number or a boolean. A key is written with its dots, and a list as text with commas." :
          [string(variables.config[key])].map(text, " is " + strings.quote(size(text) > 80 ? text.substring(0, 80) + "..." : text) + ": " + (
            key in variables.expected ? "expected " + variables.expected[key] :
            [key.lowerAscii().replace("_", ".").replace("-", ".").find("^.{0,60}")].map(name,
              name in variables.spellings
                ? "there is no such topic setting. Write " + variables.spellings[name] +
                  (text.matches("^[a-zA-Z0-9,.-]{1,40}$") ? ": " + text + (!text.matches("^[0-9]+$") ? "" : {"hours": "h", "minutes": "m", "seconds": "s"}[?name.find("[a-z]*$")].orValue("")) : "") + "."
                : variables.explanations.exists(it, name.matches(it[0]))
                  ? variables.explanations.filter(it, name.matches(it[0]))[0][1]
                  : "there is no such topic setting. The nearest valid name is " + [name.findAll("..") + ("-" + name).findAll("..")].map(pairs,
                    [variables.expected.map(each, each)].map(names,
                      [names.map(each, double(size(pairs.filter(pair, ("-" + each).contains(pair)))) / double(size(each) + size(name)))].map(scores,
                        names[scores.indexOf(scores.max())])[0])[0])[0] + ".")[0]))[0])) +
        [0, 1, 2, 3, 4].map(at, at < size(variables.faults), variables.faults[at])].map(shown, shown.join(" ") +
          (size(variables.badKeys) + size(variables.faults) > size(shown) ? " \"tidemark check -f\" lists the rest." : ""))[0]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidemark-topics
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  policyName: tidemark-topics
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidemark-users
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups:
          - tidemark.dev
        apiVersions:
          - v1
        resources:
          - users
        operations:
          - CREATE
          - UPDATE
  matchConditions:
    - name: new-spec
      expression: oldObject == null || dyn(object).spec != dyn(oldObject).spec
  variables:
    - name: specs
      expression: "oldObject == null ? [dyn(object).spec] : [dyn(object).spec, dyn(oldObject).spec]"
    - name: broken
      expression: |-
        variables.specs.map(spec,
          dyn(spec.?acls.orValue([]).map(item, has(item.host), item.host))
            .map(it, !(it.matches("^(\\*|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(\\.(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(\\/(3[0-2]|[12]?[0-9]))?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*(%[^/]*)?(\\/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$")),
              "spec.acls[].host" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": that matches no client; use *, an IP address without a port, or a range such as 10.0.0.0/8.") +
          dyn(spec.?secretName.hasValue() ? [spec.secretName] : [])
            .map(it, !(it.matches("^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")),
              "spec.secretName" + (type(it) in [dyn(string), dyn(int)] ? " is " + strings.quote(size(string(it)) > 80 ? string(it).substring(0, 80) + "..." : string(it)) : "") + ": Kubernetes allows only lower-case letters and digits there, with '-' or '.' between them."))
    - name: badChanges
      expression: "[]"
    - name: faults
      expression: |-
        variables.broken[0].filter(fault, size(variables.broken) == 1 || !(fault in variables.broken[1])) +
          variables.badChanges
  validations:
    - expression: size(variables.faults) == 0
      message: The User is not valid. "tidemark check -f" tells why.
      messageExpression: |-
        [[0, 1, 2, 3, 4].map(at, at < size(variables.faults), variables.faults[at])].map(shown, shown.join(" ") +
          (size(variables.faults) > size(shown) ? " \"tidemark check -f\" lists the rest." : ""))[0]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidemark-users
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  policyName: tidemark-users
  validationActions:
    - Deny
