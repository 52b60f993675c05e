import type { Reassign } from '../../../admin-api/contract.ts';
import type { TopicConfigChange } from '../../controller-api/requests.ts';
import type { TopicState } from '../../metadata/entities/topics.ts';
import { type ClusterImage, topicNamed } from '../../metadata/image.ts';
import { isReassigning } from '../../metadata/layout.ts';
import { ALL_BROKERS } from '../../settings/broker-config.ts';
import type { ConfigValues } from '../../settings/setting.ts';
import type { ChangeContext } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage } from './lookups.ts';

// A throttle is made of the same settings as in Kafka, so that Kafka's tools can show and clear it.
const SENDERS = 'leader.replication.throttled.replicas';
const RECEIVERS = 'follower.replication.throttled.replicas';
const SEND_RATE = 'leader.replication.throttled.rate';
const RECEIVE_RATE = 'follower.replication.throttled.rate';
const THROTTLE_KEYS = [SENDERS, RECEIVERS, SEND_RATE, RECEIVE_RATE];

type Move = Reassign['reassignments'][number];

export function throttleRate(image: ClusterImage): number | null {
  const rate = image.brokerConfigs.get(ALL_BROKERS)?.[RECEIVE_RATE];
  return rate === undefined ? null : Number(rate);
}

/** The topic's throttle settings, as long as it has a reassignment that needs them. */
export function throttleInUse(topic: TopicState): ConfigValues {
  if (!topic.partitions.some(isReassigning)) return {};
  return Object.fromEntries(Object.entries(topic.config).filter(([key]) => THROTTLE_KEYS.includes(key)));
}

export async function throttle(broker: ChangeContext, moves: readonly Move[], bytesPerSecond: number): Promise<void> {
  const image = currentImage(broker);
  const changes: TopicConfigChange[] = [];
  for (const name of new Set(moves.map((move) => move.topic))) {
    const topic = topicNamed(image, name);
    const own = moves.filter((move) => move.topic === name);
    if (topic !== undefined) changes.push({ name, config: replicaLists(topic, own), unset: [] });
  }
  const rate = String(bytesPerSecond);
  const config = { [SEND_RATE]: rate, [RECEIVE_RATE]: rate };
  await Promise.all([
    ask(broker, 'configureTopics', changes),
    ask(broker, 'configureBrokers', [{ brokerId: ALL_BROKERS, config, unset: [] }]),
  ]);
}

export async function liftThrottle(broker: ChangeContext): Promise<void> {
  const image = currentImage(broker);
  const topics = [...image.topics.values()]
    .filter(({ config }) => hasThrottle(config))
    .map(({ name }) => ({ name, config: {}, unset: THROTTLE_KEYS }));
  const brokers = [...image.brokerConfigs]
    .filter(([, config]) => hasThrottle(config))
    .map(([brokerId]) => ({ brokerId, config: {}, unset: THROTTLE_KEYS }));
  await Promise.all([ask(broker, 'configureTopics', topics), ask(broker, 'configureBrokers', brokers)]);
}

/** Any present replica may come to send, and the new ones receive. Moves that are under way stay throttled. */
function replicaLists(topic: TopicState, moves: readonly Move[]): ConfigValues {
  const inUse = throttleInUse(topic);
  const senders = new Set(inUse[SENDERS] ? inUse[SENDERS].split(',') : []);
  const receivers = new Set(inUse[RECEIVERS] ? inUse[RECEIVERS].split(',') : []);
  for (const { partition, replicas } of moves) {
    const state = topic.partitions[partition];
    const present = state?.replicas.filter((id) => !state.adding.includes(id)) ?? [];
    for (const id of present) senders.add(`${partition}:${id}`);
    for (const id of replicas) if (!present.includes(id)) receivers.add(`${partition}:${id}`);
  }
  const listed = (entries: Set<string>): string => (entries.has('*') ? '*' : [...entries].join(','));
  return { [SENDERS]: listed(senders), [RECEIVERS]: listed(receivers) };
}

function hasThrottle(config: ConfigValues): boolean {
  return THROTTLE_KEYS.some((key) => config[key] !== undefined);
}
