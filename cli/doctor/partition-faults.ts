import type { PartitionDetail } from '../../admin-api/contract.ts';
import { patch, tidemark } from '../terminal/suggest.ts';
import { brokersNamed, counted, listed, partitionNamed, present } from '../terminal/text.ts';
import type { Facts } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';

const MAX_EXAMPLES = 5;

export function offlinePartitions({ unhealthy, place }: Facts, earlier: readonly Finding[]): Finding[] {
  const offline = unhealthy.filter(({ leader }) => leader === null);
  const [first] = offline;
  if (first === undefined) return [];
  const awaited = distinct(offline.flatMap(awaitedBy));
  const rescuable = offline.find(({ replicaStates }) => replicaStates.some(({ endOffset }) => endOffset !== null));
  return [
    {
      code: 'PartitionsOffline',
      severity: 'error',
      cause: `${subject(offline, 'is', 'are')} offline, and can be neither read nor written`,
      evidence: examples(offline, (each) => `${partitionNamed(each)} ${describeWait(each)}.`),
      followsFrom: causesAmong(earlier, awaited),
      remedies: present<Remedy>(
        { advice: `Bring back ${brokersNamed(awaited)}. A leader is then elected, and nothing is lost.` },
        rescuable && {
          advice: 'If that cannot be done, elect a replica that is up. This loses the writes that it lacks:',
          command: tidemark(place, `leaders elect ${rescuable.topic} --partition ${rescuable.partition} --unclean`),
        },
      ),
    },
  ];
}

function awaitedBy({ isr, elr, remembered, replicas }: PartitionDetail): number[] {
  return [[...isr, ...elr], remembered].find((ids) => ids.length > 0) ?? replicas;
}

export function describeWait(partition: PartitionDetail): string {
  const awaited = awaitedBy(partition);
  const named = brokersNamed(awaited);
  if (partition.isr.length + partition.elr.length > 0) {
    return `waits for ${awaited.length > 1 ? `one of ${named}, which hold` : `${named}, which holds`} every acknowledged write`;
  }
  return `waits for ${awaited.length > 1 ? `all of ${named}, so that the longest log can lead` : named}`;
}

export function underMinIsr(facts: Facts, earlier: readonly Finding[]): Finding[] {
  const short = facts.unhealthy.filter(({ leader, isr, minIsr }) => leader !== null && isr.length < minIsr);
  const [first] = short;
  if (first === undefined) return [];
  const absentFrom = ({ replicas, isr }: PartitionDetail): number[] => replicas.filter((id) => !isr.includes(id));
  const absent = distinct(short.flatMap(absentFrom));
  const topics = [...new Set(short.map(({ topic }) => topic))];
  const inSync = short.reduce(
    (least, { topic, isr }) => (topic === first.topic ? Math.min(least, isr.length) : least),
    first.isr.length,
  );
  return [
    {
      code: 'UnderMinIsr',
      severity: 'error',
      cause: `${topics.length === 1 ? `Topic ${first.topic} is` : `Topics ${listed(topics, 3)} are`} under min ISR`,
      evidence: [
        ...examples(short, (each) => {
          const counts = `${each.isr.length} in sync and needs ${each.minIsr}`;
          return `${partitionNamed(each)} has ${counts}: it lacks ${brokersNamed(absentFrom(each))}.`;
        }),
        'Writes with acks=all fail there with NOT_ENOUGH_REPLICAS, and consumers see no new records.',
      ],
      followsFrom: causesAmong(earlier, absent),
      remedies: [
        { advice: `Get ${brokersNamed(absent)} back in sync.` },
        {
          advice: 'Or accept fewer copies of each write, at the risk of losing some:',
          command: lowerMinIsr(facts, first.topic, inSync),
        },
      ],
    },
  ];
}

function lowerMinIsr({ place, kubernetes }: Facts, topic: string, minIsr: number): string {
  const resource = kubernetes?.topicResources.get(topic);
  return place.kind === 'kubernetes' && resource !== undefined
    ? patch(place, `tmt/${resource}`, { config: { 'min.insync.replicas': minIsr } })
    : tidemark(place, `topics alter ${topic} --set min.insync.replicas=${minIsr}`);
}

function subject(partitions: readonly PartitionDetail[], one: string, many: string): string {
  const [first] = partitions;
  return first && partitions.length === 1
    ? `Partition ${partitionNamed(first)} ${one}`
    : `${counted(partitions.length, 'partition')} ${many}`;
}

function examples(partitions: readonly PartitionDetail[], describe: (partition: PartitionDetail) => string): string[] {
  const more = partitions.length - MAX_EXAMPLES;
  return present(
    ...partitions.slice(0, MAX_EXAMPLES).map(describe),
    more > 0 && `There are ${counted(more, 'other')}.`,
  );
}

function causesAmong(earlier: readonly Finding[], brokers: readonly number[]): string[] {
  return earlier.filter(({ broker }) => broker !== undefined && brokers.includes(broker)).map(({ cause }) => cause);
}

function distinct(ids: readonly number[]): number[] {
  return [...new Set(ids)].sort((a, b) => a - b);
}
