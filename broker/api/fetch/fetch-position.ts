import type { EpochEnd } from '../../log/log.ts';
import { Ailment, ailmentOf } from '../../metadata/ailment.ts';
import type { TopicState } from '../../metadata/entities/topics.ts';
import { isActive } from '../../metadata/image.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { DEBUGGING_REPLICA_ID, READ_COMMITTED } from '../../protocol/shared-fields.ts';
import { type Reader, readerHashOf } from '../../replication/fetch-trails.ts';
import type { ServedPartition } from '../../replication/served-partition.ts';
import { fetchDenial } from '../access/record-rules.ts';
import type { Call } from '../handler.ts';
import { findReplica, findTopic } from '../topic-lookup.ts';
import type { FetchContext } from './context.ts';
import type { FetchRequest, FetchTarget } from './fetch-sessions.ts';
import { visitAll } from './visit-all.ts';

const FIRST_VERSION_WITH_FOLLOWER_READS = 11;

/** Who fetches, as far as that changes the answer. */
export interface FetchClient extends Reader {
  readonly call: Call<FetchContext>;
  readonly topicsBy: 'id' | 'name';
  readonly needs: 'leader' | 'replica';
  readonly readsCommitted: boolean;
  /** Where it would rather read, if the broker is set to care. */
  readonly zone: string | undefined;
}

/** Where a fetch stands on one partition, known without reading the log. */
export type FetchPosition = {
  readonly target: FetchTarget;
  readonly topicId: string;
} /** The client may see what lies before `endOffset`. */ & (
  | { readonly kind: 'readable'; readonly replica: ServedPartition; readonly endOffset: number }
  | { readonly kind: 'redirected'; readonly replica: ServedPartition; readonly brokerId: number }
  | { readonly kind: 'diverged'; readonly replica: ServedPartition; readonly end: EpochEnd }
  | { readonly kind: 'refused'; readonly errorCode: number }
);

/**
 * Replication has its own port and protocol, so whoever claims a broker's id here is served as a consumer:
 * it reads below the high watermark, and its offset counts for nothing.
 */
export function fetchClientOf(request: FetchRequest, call: Call<FetchContext>): FetchClient {
  const replicaId = call.version >= 15 ? request.replicaState.replicaId : request.replicaId;
  const isConsumer = replicaId === -1 && call.version >= FIRST_VERSION_WITH_FOLLOWER_READS;
  const selects = isConsumer && request.rackId !== '' && call.context.config['replica.selector.class'] !== null;
  return {
    call,
    readerHash: readerHashOf(call.clientId ?? '', call.clientAddress),
    connectionNumber: call.connectionNumber,
    topicsBy: call.version >= 13 ? 'id' : 'name',
    needs: isConsumer || replicaId === DEBUGGING_REPLICA_ID ? 'replica' : 'leader',
    readsCommitted: request.isolationLevel === READ_COMMITTED,
    zone: selects ? request.rackId : undefined,
  };
}

/** Whether there are offsets that the client may read. */
export function hasNews(position: FetchPosition): position is Extract<FetchPosition, { kind: 'readable' }> {
  return position.kind === 'readable' && position.target.request.fetchOffset < position.endOffset;
}

export function positionsOf(
  client: FetchClient,
  targets: readonly FetchTarget[],
): FetchPosition[] | Promise<FetchPosition[]> {
  const positions: FetchPosition[] = [];
  const finding = visitAll(client.call, targets, (target) => positions.push(positionOf(client, target)));
  return finding === undefined ? positions : finding.then(() => positions);
}

export function positionOf(client: FetchClient, target: FetchTarget): FetchPosition {
  const { context } = client.call;
  const { partition, currentLeaderEpoch, fetchOffset, lastFetchedEpoch } = target.request;
  const topic =
    fetchDenial(client.call, client.topicsBy, target.topic) ?? findTopic(context.image, client.topicsBy, target.topic);
  if (typeof topic === 'number') return { kind: 'refused', target, topicId: '', errorCode: topic };
  const topicId = topic.id;
  const replica = findReplica(context, topic, partition, currentLeaderEpoch, client.needs);
  if (typeof replica === 'number') return { kind: 'refused', target, topicId, errorCode: replica };

  const end = lastFetchedEpoch >= 0 ? replica.endOfEpoch(lastFetchedEpoch) : null;
  if (end !== undefined && fetchOffset >= replica.log.startOffset) {
    if (end !== null && (end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset)) {
      return { kind: 'diverged', target, topicId, replica, end };
    }
    if (fetchOffset <= replica.log.endOffset) {
      replica.fetchTrails.noteAsked(replica, client, fetchOffset);
      const brokerId = nearerReplica(client, topic, target, replica);
      if (brokerId !== undefined) return { kind: 'redirected', target, topicId, replica, brokerId };
      const endOffset = client.readsCommitted ? replica.log.stableOffset : replica.highWatermark;
      return { kind: 'readable', target, topicId, replica, endOffset };
    }
  }
  return { kind: 'refused', target, topicId, errorCode: ErrorCode.OFFSET_OUT_OF_RANGE };
}

/** An in-sync follower in the consumer's zone that is not on probation, unless the leader is there too (KIP-392). */
function nearerReplica(
  { call, zone }: FetchClient,
  topic: TopicState,
  { request }: FetchTarget,
  replica: ServedPartition,
): number | undefined {
  // Every member of the ISR is known to hold the log up to the high watermark, and no further.
  if (zone === undefined || !replica.isLeader || request.fetchOffset > replica.highWatermark) return undefined;
  const { image, config } = call.context;
  const nearby = (topic.partitions[request.partition]?.isr ?? []).filter((id) => {
    const broker = image.brokers.get(id);
    if (ailmentOf(image, id) !== Ailment.NONE && id !== config['node.id']) return false;
    return isActive(broker) && broker.zone === zone && broker.listeners[call.listenerName] !== undefined;
  });
  return nearby.includes(config['node.id']) ? undefined : nearby[request.partition % nearby.length];
}
