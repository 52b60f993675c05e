import type {
  PartitionDetail,
  PartitionHealth,
  ReplicaDetail,
  TopicList,
  TopicSummary,
} from '../../admin-api/contract.ts';
import { topicDefault } from '../../broker/settings/keeps-less.ts';
import { shownSetting } from '../../broker/settings/units.ts';
import { describeWait } from '../doctor/partition-faults.ts';
import { accent, bad, bold, dim, good, table, wary } from '../terminal/style.ts';
import { bytes, counted, duration, listed, number, present } from '../terminal/text.ts';

export type TopicDescription = TopicSummary & { readonly partitionStates: readonly PartitionDetail[] };

export function renderTopics({ topics, defaults }: TopicList): string[] {
  if (topics.length === 0) return ['There are no topics.'];
  const rows = topics.map((topic) => [
    ...[topic.name, number(topic.partitions), factorOf(topic)],
    ...[bytes(topic.sizeBytes ?? null), retentionOf(topic, defaults), healthOf(topic.health)],
  ]);
  return table(['TOPIC', '>PARTITIONS', '>REPLICAS', '>SIZE', 'RETENTION', 'HEALTH'], rows);
}

/** A broker of release 0.1.0 gives no `defaults`, so what a topic does not set is unknown. */
function retentionOf({ config }: TopicSummary, defaults: TopicList['defaults']): string {
  const inForce = (key: string): string | undefined => config[key] ?? (defaults && topicDefault(key, defaults));
  const policy = inForce('cleanup.policy')?.split(',') ?? ['delete'];
  const limits = (policy.includes('delete') ? ['retention.ms', 'retention.bytes'] : []).flatMap((key) => {
    const text = inForce(key);
    if (text === undefined) return key === 'retention.ms' ? '?' : [];
    // Clients also write "no limit" as the greatest 64-bit number.
    return Number(text) < 0 || Number(text) > Number.MAX_SAFE_INTEGER ? [] : shownSetting(key, text);
  });
  return present(policy.includes('compact') && 'compact', ...limits).join(',') || 'forever';
}

export function shapeOf(topic: TopicSummary): string {
  const factor = factorOf(topic);
  return `${counted(topic.partitions, 'partition')} of ${factor} ${factor === '1' ? 'replica' : 'replicas'}`;
}

export function renderTopic(topic: TopicDescription): string[] {
  const { name, config, leaderZones, partitionStates, health } = topic;
  const settings = Object.entries(config).map(([key, value]) => `${key}=${shownSetting(key, value)}`);
  const headings = [
    '>PARTITION',
    '>HIGH WATERMARK',
    '>BROKER',
    'ROLE',
    'ISR',
    '>END OFFSET',
    '>LAG',
    '>BEHIND',
    '>SIZE',
    '',
  ];
  return [
    ...present(
      `${bold(name)}: ${shapeOf(topic)}, min ISR ${partitionStates[0]?.minIsr}, ${healthOf(health)}`,
      settings.length > 0 && `Settings: ${settings.join('  ')}`,
      leaderZones.length > 0 && `Leader zones: ${listed(leaderZones)}`,
      topic.autoBalance === false && 'Placed by hand, so it is not balanced by load',
    ),
    '',
    ...table(headings, partitionStates.flatMap(rowsOf)),
  ];
}

function rowsOf(partition: PartitionDetail): string[][] {
  return partition.replicaStates.map((replica, index) => {
    const { broker, role, inSync, endOffset, lagRecords, lagSeconds, sizeBytes } = replica;
    return [
      index === 0 ? bold(String(partition.partition)) : '',
      index === 0 ? number(partition.highWatermark) : '',
      String(broker),
      role === 'leader' ? accent(role) : role,
      inSync ? good('yes') : wary('no'),
      number(endOffset),
      role === 'leader' ? dim('-') : number(lagRecords),
      lagSeconds ? duration(lagSeconds) : dim('-'),
      bytes(sizeBytes),
      remarksOn(partition, replica, index === 0).join(', '),
    ];
  });
}

function remarksOn(partition: PartitionDetail, { broker, endOffset }: ReplicaDetail, isFirst: boolean): string[] {
  const { leader, isr, minIsr, offline, adding, removing, elr } = partition;
  return present(
    offline.includes(broker) ? bad('storage failed') : endOffset === null && wary('does not answer'),
    adding.includes(broker) && 'joining',
    removing.includes(broker) && 'leaving',
    elr.includes(broker) && 'eligible to lead',
    isFirst && leader === null && bad(`offline: ${describeWait(partition)}`),
    broker === leader && isr.length < minIsr && bad('under min ISR'),
  );
}

function factorOf({ replicas, maxReplicas, wantedReplicas }: TopicSummary): string {
  const now = replicas === maxReplicas ? String(replicas) : `${replicas}-${maxReplicas}`;
  return wantedReplicas === null ? now : `${now} → ${wantedReplicas}`;
}

/** Each partition counts once, under the worst that holds for it. */
function healthOf({ offline, underMinIsr, underReplicated, reassigning }: PartitionHealth): string {
  const troubles = present(
    offline > 0 && bad(`${number(offline)} offline`),
    underMinIsr > offline && bad(`${number(underMinIsr - offline)} under min ISR`),
    underReplicated > underMinIsr && wary(`${number(underReplicated - underMinIsr)} under-replicated`),
  );
  return present(troubles.join(', ') || good('healthy'), reassigning > 0 && `${number(reassigning)} moving`).join(', ');
}
