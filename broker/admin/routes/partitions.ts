import type {
  PartitionDetail,
  PartitionInfo,
  PartitionList,
  PartitionQuery,
  ReplicaDetail,
} from '../../../admin-api/contract.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { PartitionShape } from '../../metadata/entities/topics.ts';
import { NO_LEADER } from '../../metadata/image.ts';
import { findTopics } from '../../metadata/index/queries.ts';
import { isReassigning } from '../../metadata/layout.ts';
import type { WithCalls } from '../../peer/part.ts';
import { followerLagsOf } from '../../replication/follower-lags.ts';
import type { WithReplicas } from '../../replication/part.ts';
import { type PartitionCall, PartitionQuestions, servePartitionCall } from '../ask-brokers.ts';
import type { RouteContext } from '../route.ts';
import { currentImage, existingTopic } from './lookups.ts';
import { partitionInfosOf } from './topics.ts';

type Lag = [follower: number, records: number | null, bytes: number | null, seconds: number];

interface Position {
  readonly endOffset: number;
  readonly lastEpoch: number;
  readonly sizeBytes: number;
  /** Only from a leader. */
  readonly led?: {
    readonly startOffset: number;
    readonly highWatermark: number;
    readonly lags: Lag[];
  };
}

const POSITIONS: PartitionCall<Position> = { name: 'replicaPositions' };

const FILTERS: Record<NonNullable<PartitionQuery['only']>, (shape: PartitionShape) => boolean> = {
  unhealthy: ({ leader, replicas, isr, adding }) =>
    leader === NO_LEADER || replicas.some((id) => !isr.includes(id) && !adding.includes(id)),
  reassigning: isReassigning,
};

export function servePositions(broker: BasicContext & WithCalls & WithReplicas): void {
  servePartitionCall(broker, POSITIONS, (replica): Position | undefined => {
    const { failed, startOffset, endOffset, lastEpoch, sizeBytes, highWatermark } = replica.log;
    if (failed) return undefined;
    if (!replica.isLeader) return { endOffset, lastEpoch, sizeBytes };
    const lags = followerLagsOf(replica, broker.host.clock.nowMs()).map(
      ({ follower, records, bytes, seconds, isLowerBound }): Lag =>
        isLowerBound ? [follower, null, null, seconds] : [follower, records, bytes, seconds],
    );
    return {
      ...{ endOffset, lastEpoch, sizeBytes },
      led: { startOffset, highWatermark, lags },
    };
  });
}

export async function listPartitions(broker: RouteContext & WithCalls, query: PartitionQuery): Promise<PartitionList> {
  const image = currentImage(broker);
  const matches = query.only === undefined ? (): boolean => true : FILTERS[query.only];
  const topics = query.topic === undefined ? findTopics(image, matches) : [existingTopic(image, query.topic)];
  const chosen = topics
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((topic) => partitionInfosOf(image, topic).map((info) => ({ topic, info })))
    .filter(({ info }) => matches({ ...info, leader: info.leader ?? NO_LEADER }));
  const questions = new PartitionQuestions();
  for (const { topic, info } of chosen) for (const id of info.replicas) questions.add(id, topic.id, info.partition);
  const find = await questions.ask(broker, POSITIONS);
  return {
    partitions: chosen.map(({ topic, info }) => detailOf(topic.name, info, (id) => find(id, topic.id, info.partition))),
  };
}

function detailOf(
  topic: string,
  info: PartitionInfo,
  positionOn: (id: number) => Position | undefined,
): PartitionDetail {
  const led = positionOn(info.leader ?? NO_LEADER)?.led;
  const replicaStates = info.replicas.map((id): ReplicaDetail => {
    const { endOffset = null, lastEpoch = null, sizeBytes = null } = positionOn(id) ?? {};
    const lag = id === info.leader && led ? [id, 0, 0, 0] : led?.lags.find(([follower]) => follower === id);
    const [, lagRecords = null, lagBytes = null, lagSeconds = null] = lag ?? [];
    return {
      broker: id,
      role: id === info.leader ? 'leader' : 'follower',
      inSync: info.leader !== null && info.isr.includes(id),
      ...{ endOffset, lastEpoch, sizeBytes, lagRecords, lagBytes, lagSeconds },
    };
  });
  const { startOffset = null, highWatermark = null } = led ?? {};
  return { topic, ...info, startOffset, highWatermark, replicaStates };
}
