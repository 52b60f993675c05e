# Generated from monitoring/alerts.ts.
groups:
  - name: tidemark-partitions
    rules:
      - alert: TidemarkOfflinePartitions
        expr: sum by (cluster, namespace, tidemark_cluster) (tidemark_offline_partitions) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Partitions have no leader.
          description: |-
            {{ $value }} partitions of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} can be neither read nor written.

            First steps:
            1. `tidemark topics describe TOPIC` shows which brokers it waits for. Bring them back, and it recovers with no loss.
            2. Only if they are gone for good: `tidemark leaders elect TOPIC --partition N --unclean`. That loses what only they held. First read how to recover one in `docs/guarantees.md`.
          runbook_url: docs/runbook.md#tidemarkofflinepartitions
      - alert: TidemarkUnderMinIsrPartitions
        expr: sum by (cluster, namespace, tidemark_cluster) (tidemark_under_min_isr_partitions) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Partitions have too few in-sync replicas to take writes.
          description: |-
            {{ $value }} partitions of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} refuse writes with acks=all.

            First steps: Stop no further broker. `tidemark doctor` names the brokers that are missing, and why: bring them back. Lowering `min.insync.replicas` lets writes through at once, but they then rest on fewer copies.
          runbook_url: docs/runbook.md#tidemarkunderminisrpartitions
      - alert: TidemarkUnderReplicatedPartitions
        expr: |-
          sum by (cluster, namespace, tidemark_cluster, follower) (tidemark_out_of_sync_replicas) > 0
          unless on (cluster, namespace, tidemark_cluster, follower) (
            max by (cluster, namespace, tidemark_cluster, follower, reason) (tidemark_broker_on_probation) == 1
            and on (cluster, namespace, tidemark_cluster, follower) label_replace(max_over_time(up{job="tidemark-broker"}[3m]) == 1, "follower", "$1", "broker", "(.*)")
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A broker's replicas are out of sync.
          description: |-
            Broker {{ $labels.follower }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} is missing from the ISR of {{ $value }} partitions.

            First steps: Run `tidemark doctor`, which says whether the broker is down, cut off, slow or out of space. Stop no other broker until it is back in sync.
          runbook_url: docs/runbook.md#tidemarkunderreplicatedpartitions
      - alert: TidemarkIsrFlapping
        expr: |-
          sum by (cluster, namespace, tidemark_cluster, follower, reason) (changes(tidemark_isr_shrinks_total{reason!~"shutdown|reassigned|slow"}[15m]) - resets(tidemark_isr_shrinks_total{reason!~"shutdown|reassigned|slow"}[15m])) >= 3
          and on (cluster, namespace, tidemark_cluster, follower)
          sum by (cluster, namespace, tidemark_cluster, follower) (changes(tidemark_isr_expands_total[15m]) - resets(tidemark_isr_expands_total[15m])) >= 3
          unless on (cluster, namespace, tidemark_cluster, follower) max_over_time(tidemark_broker_on_probation[15m]) == 1
        labels:
          severity: warning
        annotations:
          summary: A broker keeps leaving and rejoining ISRs.
          description: |-
            Broker {{ $labels.follower }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} left ISRs {{ $value }} times in 15 minutes, with the reason {{ $labels.reason }}.

            First steps: Look at that broker's restarts, CPU limit, disk and network, and run `tidemark doctor`. `tidemark brokers demote ID` takes the leaderships off it meanwhile, and `tidemark brokers promote ID` ends that.
          runbook_url: docs/runbook.md#tidemarkisrflapping
      - alert: TidemarkReplicaLag
        expr: |-
          max by (cluster, namespace, tidemark_cluster, follower) (tidemark_follower_max_lag_seconds) > 10
          unless on (cluster, namespace, tidemark_cluster, follower) (
            max by (cluster, namespace, tidemark_cluster, follower, reason) (tidemark_broker_on_probation) == 1
            and on (cluster, namespace, tidemark_cluster, follower) label_replace(max_over_time(up{job="tidemark-broker"}[3m]) == 1, "follower", "$1", "broker", "(.*)")
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A follower stays behind its leaders.
          description: |-
            Broker {{ $labels.follower }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} is {{ $value | humanizeDuration }} behind.

            First steps: If the lag rises by a second each second, the broker copies nothing: `tidemark doctor` says why. Otherwise compare its CPU, disk and network with the other brokers'. Give it more, check that no replication throttle was left in place, or move partitions away with `tidemark reassign`.
          runbook_url: docs/runbook.md#tidemarkreplicalag
      - alert: TidemarkUncleanElection
        expr: |-
          count by (cluster, namespace, tidemark_cluster) (
            increase(tidemark_leader_elections_total{kind="unclean"}[15m]) > 0
            or (tidemark_leader_elections_total{kind="unclean"} > 0 and on (cluster, namespace, tidemark_cluster, broker) time() - process_start_time_seconds{job="tidemark-broker"} < 900)
          )
          or max by (cluster, namespace, tidemark_cluster) (tidemark_recorded_unclean_elections) > (
            max by (cluster, namespace, tidemark_cluster) (max_over_time(tidemark_recorded_unclean_elections[1d] offset 15m))
            or min by (cluster, namespace, tidemark_cluster) (min_over_time(tidemark_recorded_unclean_elections[15m]))
          )
        labels:
          severity: critical
        annotations:
          summary: Acknowledged writes may have been lost.
          description: |-
            In {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }}, a replica that was not in sync became a leader.

            First steps:
            1. Before a broker that was down returns, copy its volume. When it rejoins, it drops the records that only it has.
            2. Tell the topic's owners. Producers may have to send again, and consumers may see offsets reused for other records.
            3. If nobody meant it, turn the setting off.
          runbook_url: docs/runbook.md#tidemarkuncleanelection
      - alert: TidemarkRecordsLost
        expr: max by (cluster, namespace, tidemark_cluster, topic, partition) (tidemark_lost_offsets) > 0
        labels:
          severity: critical
        annotations:
          summary: Records were damaged, and no replica had a sound copy.
          description: |-
            {{ $labels.topic }}/{{ $labels.partition }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has lost the records at {{ $value }} offsets.

            First steps:
            1. `tidemark doctor` names the offsets and the brokers. Tell the topic's owners, who may have to send the records again.
            2. Check those brokers' disks and memory. A topic with one replica has nothing to repair from, so give it more.
            3. `tidemark set-aside list --kind lost` names the files with the damaged bytes. Copy those that you want to salvage.
            4. `tidemark set-aside remove --kind lost` removes them, which ends the alert.
          runbook_url: docs/runbook.md#tidemarkrecordslost
      - alert: TidemarkLeaderSkew
        expr: |-
          sum by (cluster, namespace, tidemark_cluster) (tidemark_non_preferred_leader_partitions)
            / sum by (cluster, namespace, tidemark_cluster) (tidemark_leader_partitions) > 0.1
          unless on (cluster, namespace, tidemark_cluster) (sum by (cluster, namespace, tidemark_cluster, follower) (tidemark_out_of_sync_replicas) > 0
          unless on (cluster, namespace, tidemark_cluster, follower) (
            max by (cluster, namespace, tidemark_cluster, follower, reason) (tidemark_broker_on_probation) == 1
            and on (cluster, namespace, tidemark_cluster, follower) label_replace(max_over_time(up{job="tidemark-broker"}[3m]) == 1, "follower", "$1", "broker", "(.*)")
          ))
          unless sum by (cluster, namespace, tidemark_cluster) (tidemark_reassigning_partitions) > 0
          unless time() - max by (cluster, namespace, tidemark_cluster) (process_start_time_seconds{job="tidemark-broker"}) < 600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Leaderships have not returned to their preferred brokers.
          description: |-
            {{ $value | humanizePercentage }} of the partitions of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} are led by another broker than the preferred one.

            First steps: Run `tidemark leaders elect`. The controller does that by itself unless `auto.leader.rebalance.enable` is off or `leader.imbalance.check.interval.seconds` is long. If the preferred leaders themselves are uneven, which fires no alert, run `tidemark balance`.
          runbook_url: docs/runbook.md#tidemarkleaderskew
      - alert: TidemarkReplicasShareNode
        expr: max by (cluster, namespace, tidemark_cluster) (tidemark_partitions_sharing_node) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: One node holds several replicas of a partition.
          description: |-
            {{ $value }} partitions of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} have two or more replicas on one node.

            First steps: `tidemark doctor` names the node and its brokers. The controller moves replicas apart by itself wherever the brokers run on enough nodes. So add nodes, and evict one of the brokers that share one. If a cluster is meant to run on a single node, put this alert in `monitoring.alerts.disabled`.
          runbook_url: docs/runbook.md#tidemarkreplicassharenode
  - name: tidemark-brokers
    rules:
      - alert: TidemarkNoController
        expr: sum by (cluster, namespace, tidemark_cluster) (tidemark_active_controller or 0 * up{job="tidemark-broker"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A cluster has no controller.
          description: |-
            No broker of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} is the controller, so no leader can change.

            First steps:
            1. If no broker is up, look at `kubectl describe pod` and `kubectl logs --previous`.
            2. Otherwise they cannot take the Lease. Their logs say why: the Kubernetes API server is down or cut off, or their Role or RoleBinding is gone.
          runbook_url: docs/runbook.md#tidemarknocontroller
      - alert: TidemarkLeaseNotRenewed
        expr: min by (cluster, namespace, tidemark_cluster) (tidemark_lease_age_seconds) > 30
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The controller cannot reach the Kubernetes API server.
          description: |-
            The Lease of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} was last renewed {{ $value | humanizeDuration }} ago, so no leader can change.

            First steps: Restart no broker, since it could not register again. Restore the API server, or the brokers' way to it. The controller's log has the error.
          runbook_url: docs/runbook.md#tidemarkleasenotrenewed
      - alert: TidemarkBrokerDown
        expr: |-
          max by (cluster, namespace, tidemark_cluster, broker) (up{job="tidemark-broker"}) == 0
          unless on (cluster, namespace, tidemark_cluster, broker) (
            (up{job="tidemark-broker"} unless on (cluster, namespace, tidemark_cluster, broker) label_replace(tidemark_broker_expected, "broker", "$1", "follower", "(.*)")) and on (cluster, namespace, tidemark_cluster) tidemark_broker_expected
          )
          or max by (cluster, namespace, tidemark_cluster, broker) (label_replace(tidemark_broker_overdue == 1, "broker", "$1", "follower", "(.*)") unless on (cluster, namespace, tidemark_cluster, broker) up{job="tidemark-broker"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A broker cannot be scraped.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} does not answer on its admin port.

            First steps: Look at `kubectl describe pod` and `kubectl logs --previous`. If `tidemark status` shows the broker as healthy, a NetworkPolicy keeps Prometheus from port 9644.
          runbook_url: docs/runbook.md#tidemarkbrokerdown
      - alert: TidemarkCannotRebuild
        expr: |-
          max by (cluster, namespace, tidemark_cluster, follower) (tidemark_broker_overdue) == 1
          and max by (cluster, namespace, tidemark_cluster, follower) (tidemark_healing_blocked) == 1
          unless max by (cluster, namespace, tidemark_cluster, follower) (tidemark_healing_replicas) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The replicas of a broker that stays down cannot be rebuilt elsewhere.
          description: |-
            Broker {{ $labels.follower }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has stayed down, and the cluster cannot replace its replicas by itself.

            First steps: `tidemark doctor` and the Cluster's condition `Healed` name the obstacle. Most often every other broker has a replica already: add a broker, or start this one with an empty volume. If its node is lost, the operator does that by itself, and `Ready` says what it waits for.
          runbook_url: docs/runbook.md#tidemarkcannotrebuild
      - alert: TidemarkBrokerOnProbation
        expr: |-
          (
            max by (cluster, namespace, tidemark_cluster, follower, reason) (tidemark_broker_on_probation) == 1
            and on (cluster, namespace, tidemark_cluster, follower) label_replace(max_over_time(up{job="tidemark-broker"}[3m]) == 1, "follower", "$1", "broker", "(.*)")
          )
          and on (cluster, namespace, tidemark_cluster, follower) sum_over_time(max by (cluster, namespace, tidemark_cluster, follower) (tidemark_broker_on_probation)[1h:1m]) > 5
          unless on (cluster, namespace, tidemark_cluster, follower) label_replace(max_over_time(tidemark_disk_full[10m]) == 1, "follower", "$1", "broker", "(.*)")
        labels:
          severity: warning
        annotations:
          summary: A broker is kept from leading and from ISRs, since it would hold clients back.
          description: |-
            Broker {{ $labels.follower }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} is on probation, with the reason {{ $labels.reason }}. It returns by itself once it has been healthy for its hold. "tidemark doctor" gives the evidence and the hold.

            First steps: `tidemark doctor` gives the evidence, and says how long the broker must yet be healthy. Remove the cause, and it returns by itself. A restart cuts a long hold to 20 s, unless the broker is in a crash loop.
          runbook_url: docs/runbook.md#tidemarkbrokeronprobation
      - alert: TidemarkDiskFilling
        expr: |-
          max by (cluster, namespace, tidemark_cluster, broker) (
            (tidemark_disk_free_bytes / tidemark_disk_size_bytes < 0.1)
            or (tidemark_disk_free_bytes / tidemark_disk_size_bytes < 0.4 and predict_linear(tidemark_disk_free_bytes[1h], 4 * 3600) < 0)
          )
          unless on (cluster, namespace, tidemark_cluster, broker) tidemark_disk_full == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A volume is nearly full, or will be full within four hours.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has {{ $value | humanizePercentage }} of its volume free.

            First steps: The Topics dashboard shows what takes the space. Grow the volume, lower `retention.ms` or `retention.bytes` of the largest topics, or move partitions away with `tidemark reassign`. `tidemark set-aside list` shows files that take space and serve nothing.
          runbook_url: docs/runbook.md#tidemarkdiskfilling
      - alert: TidemarkDiskFull
        expr: max by (cluster, namespace, tidemark_cluster, broker) (tidemark_disk_full) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A volume is full.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} stores nothing until it has space, and refuses writes to what it could not hand over.

            First steps: Make room: raise the Cluster's `storage.size`, or lower the retention of the largest topics in `tidemark topics list`. The broker then resumes by itself. Never delete its files by hand.
          runbook_url: docs/runbook.md#tidemarkdiskfull
      - alert: TidemarkDamageUnrepaired
        expr: max by (cluster, namespace, tidemark_cluster, broker) (tidemark_damaged_ranges) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Damaged records wait for a sound copy.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has {{ $value }} damaged ranges that it could not yet repair.

            First steps: `tidemark doctor` names the partitions and offsets. Bring back their other replicas, and replace none of their volumes meanwhile. The broker then repairs the records by itself. If a replica is gone for good, move it to another broker with `tidemark reassign`, and after 10 minutes it is no longer waited for.
          runbook_url: docs/runbook.md#tidemarkdamageunrepaired
      - alert: TidemarkDamageRepaired
        expr: |-
          count by (cluster, namespace, tidemark_cluster, broker) (
            increase(tidemark_repaired_ranges_total[15m]) > 0
            or (tidemark_repaired_ranges_total > 0 and on (cluster, namespace, tidemark_cluster, broker) time() - process_start_time_seconds{job="tidemark-broker"} < 900)
          )
        labels:
          severity: warning
        annotations:
          summary: A volume has damaged data, which was repaired.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has replaced damaged records by another replica's. Its disk may be failing.

            First steps: Read the node's kernel log and the disk's own health report. If it recurs, replace the volume while the other replicas are in sync.
          runbook_url: docs/runbook.md#tidemarkdamagerepaired
      - alert: TidemarkCertificateExpiring
        expr: min by (cluster, namespace, tidemark_cluster, broker, listener) (tidemark_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A certificate expires within a week.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has a certificate for {{ $labels.listener }} with {{ $value | humanizeDuration }} left.

            First steps: Renew the certificate, or find out why its issuer has not. If your certificates are meant to live for less than a week, put this alert in `monitoring.alerts.disabled`.
          runbook_url: docs/runbook.md#tidemarkcertificateexpiring
      - alert: TidemarkClockSkew
        expr: max by (cluster, namespace, tidemark_cluster, broker) (abs(tidemark_clock_skew_seconds)) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A broker's clock is wrong.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has a clock that is {{ $value | humanizeDuration }} off the cluster's time.

            First steps: Set that clock right, and see that NTP runs on the machine. No restart is needed. In a cluster of two brokers, check both machines, since either clock may be the wrong one.
          runbook_url: docs/runbook.md#tidemarkclockskew
  - name: tidemark-load
    rules:
      - alert: TidemarkBrokerStalling
        expr: |-
          round(
            sum by (cluster, namespace, tidemark_cluster, broker) (increase(tidemark_turn_duration_seconds_count[5m]))
            - sum by (cluster, namespace, tidemark_cluster, broker) (increase(tidemark_turn_duration_seconds_bucket{le="0.5"}[5m]))
          ) >= 3
          unless on (cluster, namespace, tidemark_cluster, broker) label_replace((
            max by (cluster, namespace, tidemark_cluster, follower, reason) (tidemark_broker_on_probation) == 1
            and on (cluster, namespace, tidemark_cluster, follower) label_replace(max_over_time(up{job="tidemark-broker"}[3m]) == 1, "follower", "$1", "broker", "(.*)")
          ), "broker", "$1", "follower", "(.*)")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A broker keeps stalling.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has served nobody for over half a second {{ $value }} times in 5 minutes.

            First steps: The panel Long turns of the Load dashboard, and the log line `a turn of the event loop took long`, give the cause. Most often the broker needs more CPU or more memory.
          runbook_url: docs/runbook.md#tidemarkbrokerstalling
      - alert: TidemarkMemoryShort
        expr: sum by (cluster, namespace, tidemark_cluster, broker, limit) (increase(tidemark_limit_hits_total{limit=~"memory.max.bytes:(connections|decoded|groups|partitions|producers|transactions)"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A broker refuses clients for want of memory.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} keeps refusing clients at {{ $labels.limit }}.

            First steps: Memory by account on the Load dashboard shows what has grown. A line that only rises is a client that leaks, such as one that takes a new group id for each run. If the use is meant, raise the memory limit in `spec.resources`, or add brokers.
          runbook_url: docs/runbook.md#tidemarkmemoryshort
      - alert: TidemarkDescriptorsShort
        expr: sum by (cluster, namespace, tidemark_cluster, broker) (increase(tidemark_limit_hits_total{limit="ulimit -n"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A broker closes new connections for want of file descriptors.
          description: |-
            Broker {{ $labels.broker }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has as many connections as its ulimit -n allows.

            First steps: The log line `a client met a limit` has the addresses of those that are turned away, which need not be the cause. Look for a client that leaks connections, and set `max.connections.per.ip`. Or raise the hard limit of `ulimit -n`, which on Kubernetes is the container runtime's.
          runbook_url: docs/runbook.md#tidemarkdescriptorsshort
      - alert: TidemarkMetadataChurn
        expr: sum by (cluster, namespace, tidemark_cluster) (increase(tidemark_client_commit_throttles_total[5m])) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A client keeps changing the metadata as fast as it may.
          description: |-
            The controller of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} keeps throttling a client's changes of topics, settings or ACLs.

            First steps: `tidemark doctor` and the controller's log name the user and the client id. Look for a program that creates and deletes topics in a loop, or for two that undo each other's settings. If the changes are meant, put many in one request, or raise `controller.client.writes.per.second` and `controller.client.bytes.per.second`.
          runbook_url: docs/runbook.md#tidemarkmetadatachurn
      - alert: TidemarkApiServerRefuses
        expr: sum by (cluster, namespace, tidemark_cluster, reason) (increase(tidemark_store_failures_total{reason!~"throttled|unanswered"}[5m])) > 0
        for: 6m
        labels:
          severity: critical
        annotations:
          summary: The Kubernetes API server refuses the brokers' calls.
          description: |-
            Calls of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} keep failing as {{ $labels.reason }}, so leaders may not be able to change.

            First steps: Restart no broker, since it might not register again. `tidemark doctor` shows the API server's message. Check the brokers' Role and ServiceAccount, and the ResourceQuotas and admission policies of their namespace.
          runbook_url: docs/runbook.md#tidemarkapiserverrefuses
      - alert: TidemarkApiServerThrottles
        expr: sum by (cluster, namespace, tidemark_cluster) (increase(tidemark_store_failures_total{reason="throttled"}[5m])) >= 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The Kubernetes API server throttles the brokers' calls.
          description: |-
            Calls of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} keep getting 429, so a failover would be slow.

            First steps: Check that the chart's FlowSchema exists, and find what overloads the API server. If that is this cluster, Clients' commits on the Load dashboard shows it.
          runbook_url: docs/runbook.md#tidemarkapiserverthrottles
  - name: tidemark-consumers
    rules:
      - alert: TidemarkConsumerGroupStalled
        expr: max by (cluster, namespace, tidemark_cluster, group, topic) (tidemark_consumer_group_stalled_partitions) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A consumer group does not get past a record.
          description: |-
            Group {{ $labels.group }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} is stalled on {{ $value }} partitions of {{ $labels.topic }}. "tidemark doctor" names the record and the member.

            First steps: `tidemark doctor` names the partition, the offset and the member. It prints a `tidemark consume` that shows the record, and a `tidemark groups reset` that skips it. Read the member's log before you skip anything.
          runbook_url: docs/runbook.md#tidemarkconsumergroupstalled
      - alert: TidemarkConsumerGroupRebalancing
        expr: max by (cluster, namespace, tidemark_cluster, group) (tidemark_consumer_group_rebalancing_seconds) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: A consumer group rebalances without end.
          description: |-
            Group {{ $labels.group }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has been rebalancing for {{ $value | humanizeDuration }}.

            First steps: `tidemark doctor` names the member that holds the group up, or the last that left. Read that member's log: it has stopped polling, polls too seldom, or crashes.
          runbook_url: docs/runbook.md#tidemarkconsumergrouprebalancing
      - alert: TidemarkConsumerGroupNearRetention
        expr: |-
          max by (cluster, namespace, tidemark_cluster, group, topic) (tidemark_consumer_group_retention_used_ratio) >= 0.8
          and max by (cluster, namespace, tidemark_cluster, group, topic) (tidemark_consumer_group_active) == 1
          unless max by (cluster, namespace, tidemark_cluster, group, topic) (tidemark_consumer_group_topic_lag_seconds) < max by (cluster, namespace, tidemark_cluster, group, topic) (tidemark_consumer_group_topic_lag_seconds offset 10m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A consumer group is about to lose unread records to retention.
          description: |-
            Group {{ $labels.group }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has unread records in {{ $labels.topic }} that have used up {{ $value | humanizePercentage }} of their retention.

            First steps: `tidemark doctor` says which limit it is, and how long or how many bytes are left. Raise that limit first, if the volumes have room. Then mend the group if it is stalled, or give it more members.
          runbook_url: docs/runbook.md#tidemarkconsumergroupnearretention
      - alert: TidemarkConsumerGroupLostRecords
        expr: |-
          max by (cluster, namespace, tidemark_cluster, group, topic) (max_over_time(tidemark_consumer_group_expired_records[15m])) > 0
          and max by (cluster, namespace, tidemark_cluster, group, topic) (tidemark_consumer_group_active) == 1
        labels:
          severity: critical
        annotations:
          summary: Records were deleted before a consumer group had read them.
          description: |-
            Group {{ $labels.group }} of {{ $labels.namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} has missed {{ $value }} records of {{ $labels.topic }}.

            First steps: Those records can only be produced again from their source. A consumer with `auto.offset.reset=latest` also skips all that the log still has. To read those, stop the group's members and run `tidemark groups reset GROUP --topic TOPIC:PARTITION --to earliest`. `tidemark doctor` names the lost offsets until the group commits a new one. After that, Records deleted unread on the Topics dashboard shows when and how many.
          runbook_url: docs/runbook.md#tidemarkconsumergrouplostrecords
  - name: tidemark-operator
    rules:
      - alert: TidemarkReconcileStuck
        expr: max by (cluster, kind, resource_namespace, resource) (tidemark_operator_unsettled_seconds) > 900
        labels:
          severity: warning
        annotations:
          summary: The operator cannot bring a resource to its spec.
          description: |-
            {{ $labels.kind }} {{ $labels.resource_namespace }}/{{ $labels.resource }} has made no progress for {{ $value | humanizeDuration }}.

            First steps: `kubectl describe KIND NAME` has the cause in its conditions and events. A change that waits for replicas to be in sync is doing right: mend those, and do not delete Pods to hurry it.
          runbook_url: docs/runbook.md#tidemarkreconcilestuck
      - alert: TidemarkClusterUnreachable
        expr: max by (cluster, resource_namespace, tidemark_cluster) (tidemark_cluster_reachable) == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The operator reaches no broker of a cluster.
          description: |-
            No broker of {{ $labels.resource_namespace }}/{{ or $labels.tidemark_cluster $labels.cluster }} answers the operator.

            First steps: Either none is up, or a NetworkPolicy keeps the operator from port 9644. In the second case clients are not affected, but no change to the Cluster or its Topics is applied. `kubectl get pods -l tidemark.dev/cluster=NAME` tells which.
          runbook_url: docs/runbook.md#tidemarkclusterunreachable
      - alert: TidemarkOperatorCacheStale
        expr: max by (cluster, namespace) (tidemark_operator_cache_stale_seconds) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The operator cannot watch its resources.
          description: |-
            A replica of the operator in {{ $labels.namespace }} has a stale cache, and changes nothing by it.

            First steps: Look for "a cache is stale" in the operator's logs, which name the kind, the namespace and the error. If the API server refuses it, install the chart again, and take deleted namespaces out of `watchNamespaces`. If versions have gone back, etcd was restored: restart the API servers. Otherwise check the operator's way to the API server.
          runbook_url: docs/runbook.md#tidemarkoperatorcachestale
      - alert: TidemarkOperatorDown
        expr: |-
          sum by (cluster, namespace) (tidemark_operator_leader or 0 * up{job="tidemark-operator"}) == 0
          or (0 * max by (cluster, namespace) (max_over_time(up{job="tidemark-operator"}[1d])) unless on (cluster) up{job="tidemark-operator"})
          or on () (absent(sum(up{job="tidemark-operator"})) unless on () up{job="tidemark-broker", pod=""})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No operator is at work.
          description: |-
            No replica of the operator{{ with $labels.namespace }} in {{ . }}{{ end }} leads, so changes to resources wait.

            First steps: Run `kubectl describe deployment tidemark-operator` in its namespace, and read its logs. If it has no Pod, the events of its ReplicaSet say why. A replica that runs and does not lead cannot write its Lease. If one does lead, Prometheus does not scrape it.
          runbook_url: docs/runbook.md#tidemarkoperatordown
