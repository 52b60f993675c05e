import { topicDefaultsOf } from '../../broker/settings/broker-config.ts';
import { ALL_BROKER_SETTINGS } from '../../broker/settings/broker-settings.ts';
import { brokerDefault, topicDefault } from '../../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import { defaultReplicationFactor } from '../../broker/settings/topic-config.ts';
import { ALL_TOPIC_SETTINGS } from '../../broker/settings/topic-settings.ts';
import { formatBytes } from '../../broker/settings/units.ts';
import { memberCountOf, type PoolSpec } from '../../crds/cluster-pools.ts';
import type { ListenerFields } from '../../crds/listeners.ts';
import type { Problem } from '../../crds/problems.ts';
import { validSettings, type WrittenSettings } from '../settings.ts';
import { settingSlip, unitSlips } from './settings.ts';

export interface TopicShape {
  readonly partitions?: number;
  readonly replicas?: number;
  readonly config?: WrittenSettings;
}

/** What is known of the cluster that a topic or a user is in, as a Cluster's spec has it. */
export interface HostingCluster extends ListenerFields {
  readonly brokers: number;
  readonly pools?: readonly PoolSpec[];
  readonly drainedBrokers?: readonly number[];
  readonly config?: WrittenSettings;
}

const MOST_LIKELY_REPLICAS = 5;
const RETENTION_KEYS = ['retention.ms', 'retention.bytes'];
const COMPACTION_KEYS = [
  'delete.retention.ms',
  'min.compaction.lag.ms',
  'max.compaction.lag.ms',
  'min.cleanable.dirty.ratio',
];

export function topicSlips({ partitions, replicas, config = {} }: TopicShape, cluster?: HostingCluster): Problem[] {
  const valid = validSettings(ALL_TOPIC_SETTINGS, config);
  const ofBrokers = validSettings(ALL_BROKER_SETTINGS, cluster?.config);
  const defaults = topicDefaultsOf(ofBrokers);
  const factor = replicas ?? (cluster && defaultFactorOf(memberCountOf(cluster), ofBrokers));
  const minIsr = Number(valid['min.insync.replicas']);
  const slips = [
    ...unitSlips(config, valid, (key) => key),
    // Where the topic names no policy, only its cluster can tell.
    ...(cluster || 'cleanup.policy' in valid ? policySlips(config, valid, defaults) : []),
    ...settingSlip(config, 'min.insync.replicas', factor !== undefined && minIsrRemedy(minIsr, factor)),
    ...settingSlip(config, 'max.message.bytes', cluster && requestSizeRemedy(valid['max.message.bytes'], ofBrokers)),
  ];
  const atReplicas = (remedy: string): number => slips.push({ field: 'spec.replicas', value: replicas, remedy });
  if (replicas === undefined) return slips;
  if (replicas > Math.max(MOST_LIKELY_REPLICAS, partitions ?? 0) && replicas !== (cluster && memberCountOf(cluster))) {
    atReplicas(`each record is stored ${replicas} times. Three is usual; did you mean partitions?`);
  }
  const inherited = Number(defaults['min.insync.replicas']);
  if (Number.isNaN(minIsr) && replicas > 1 && inherited >= replicas) {
    atReplicas(
      `the cluster's min.insync.replicas is ${inherited}, so acks=all writes stop whenever one replica is down. Add a replica, or set min.insync.replicas to ${replicas - 1}`,
    );
  }
  return slips;
}

export function defaultFactorOf(brokers: number, ofBrokers: ConfigValues): number {
  return Number(ofBrokers['default.replication.factor'] ?? defaultReplicationFactor(brokers));
}

export function minIsrRemedy(minIsr: number, replicas: number): string | undefined {
  if (replicas === 1) {
    return minIsr > 1 ? 'there is only 1 replica, so it counts as 1 and protects nothing. Use 3 replicas' : undefined;
  }
  const effect = `acks=all writes stop whenever one is down, as in a restart. Write ${replicas - 1}, or add replicas`;
  if (minIsr > replicas) return `there are only ${replicas} replicas, so it counts as ${replicas}, and ${effect}`;
  return minIsr === replicas ? `that is all ${replicas} replicas, so ${effect}` : undefined;
}

export function requestSizeRemedy(batchBytes: string | undefined, ofBrokers: ConfigValues): string | undefined {
  const limit = Number(ofBrokers['socket.request.max.bytes'] ?? brokerDefault('socket.request.max.bytes'));
  if (!(Number(batchBytes) > limit)) return undefined;
  return `the brokers close a connection that sends more than their socket.request.max.bytes of ${formatBytes(limit)}. Lower this, or raise that`;
}

/** Exported settings list every default, and -1 asks for nothing, so neither is a slip. */
function policySlips(written: WrittenSettings, valid: ConfigValues, defaults: ConfigValues): Problem[] {
  const policies = (valid['cleanup.policy'] ?? topicDefault('cleanup.policy', defaults) ?? '').split(',');
  const idle = (keys: readonly string[], remedy: string): Problem[] =>
    keys
      .filter((key) => Number(valid[key]) >= 0 && valid[key] !== topicDefault(key, {}))
      .flatMap((key) => settingSlip(written, key, remedy));
  const withoutDelete =
    'it has no effect, since cleanup.policy lacks delete. Write the policy "compact,delete", or remove this';
  const withoutCompact =
    'it has no effect, since the topic is not compacted. Add compact to cleanup.policy, or remove this. How long records stay is retention.ms';
  return [
    ...(policies.includes('delete') ? [] : idle(RETENTION_KEYS, withoutDelete)),
    ...(policies.includes('compact') ? [] : idle(COMPACTION_KEYS, withoutCompact)),
  ];
}
