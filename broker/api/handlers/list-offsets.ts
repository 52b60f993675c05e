import { inParallel } from '../../host/in-parallel.ts';
import { NO_EPOCH, type TimestampedOffset } from '../../log/log.ts';
import type { ElementOf, RequestOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { ListOffsets } from '../../protocol/messages/list-offsets.ts';
import { DEBUGGING_REPLICA_ID, READ_COMMITTED } from '../../protocol/shared-fields.ts';
import type { WithPartitions } from '../../replication/part.ts';
import type { ServedPartition } from '../../replication/served-partition.ts';
import { listOffsetsAccess } from '../access/record-rules.ts';
import { type Call, defineHandler } from '../handler.ts';
import { findReplica, findTopic, partitionsByTopic } from '../topic-lookup.ts';

type Query = ElementOf<ElementOf<RequestOf<typeof ListOffsets>, 'topics'>, 'partitions'>;
type Answer = ElementOf<ElementOf<ResponseOf<typeof ListOffsets>, 'topics'>, 'partitions'>;

const LATEST = -1;
const EARLIEST = -2;
const MAX_TIMESTAMP = -3;
const EARLIEST_LOCAL = -4;
const LATEST_TIERED = -5;
const EARLIEST_PENDING_UPLOAD = -6;
const FIRST_VERSION_WITH = new Map([
  [LATEST, 0],
  [EARLIEST, 0],
  [MAX_TIMESTAMP, 7],
  [EARLIEST_LOCAL, 8],
  [LATEST_TIERED, 9],
  [EARLIEST_PENDING_UPLOAD, 11],
]);
/** Each may hold a batch in memory. */
const PARALLEL_LOOKUPS = 4;
/** How long a lookup by time may take, while other partitions of the request wait for the same response. */
const SHARED_TIMEOUT_MS = 1000;
/** The same for a request of one partition. Some clients do not retry. */
const SOLE_TIMEOUT_MS = 10_000;

export const listOffsets = defineHandler(
  ListOffsets,
  listOffsetsAccess,
  async (request, call: Call<WithPartitions>) => {
    const timesAsked = new Map<string, Map<number, number>>();
    for (const { name, partitions } of request.topics) {
      const counts = timesAsked.get(name) ?? new Map<number, number>();
      for (const { partitionIndex } of partitions) counts.set(partitionIndex, (counts.get(partitionIndex) ?? 0) + 1);
      timesAsked.set(name, counts);
    }
    const asked = partitionsByTopic(
      request.topics,
      ({ name, partitions }) => [name, partitions],
      (query) => query.partitionIndex,
    );
    const topics = asked.map(([name, queries]) => ({ name, queries, partitions: [] as Answer[] }));
    const lookups = topics.flatMap((topic) => topic.queries.map((query, index) => ({ topic, query, index })));
    const { clock } = call.context.host;
    const deadlineMs = request.timeoutMs > 0 ? clock.nowMs() + request.timeoutMs : Number.POSITIVE_INFINITY;
    const maxTimeoutMs = lookups.length === 1 ? SOLE_TIMEOUT_MS : SHARED_TIMEOUT_MS;
    await inParallel(lookups, PARALLEL_LOOKUPS, async ({ topic: { name, partitions }, query, index }) => {
      const { partitionIndex } = query;
      const answer: Answer =
        timesAsked.get(name)?.get(partitionIndex) === 1
          ? await lookUp(name, query, request, call, Math.min(maxTimeoutMs, deadlineMs - clock.nowMs()))
          : { errorCode: ErrorCode.INVALID_REQUEST };
      const oldStyleOffsets = answer.offset === undefined || query.maxNumOffsets < 1 ? [] : [answer.offset];
      partitions[index] = { partitionIndex, oldStyleOffsets, ...answer };
    });
    return { topics: topics.map(({ name, partitions }) => ({ name, partitions })) };
  },
);

/** A debugging client may ask any replica, and sees past the high watermark. */
async function lookUp(
  name: string,
  query: Query,
  request: RequestOf<typeof ListOffsets>,
  { context, version }: Call<WithPartitions>,
  timeoutMs: number,
): Promise<Answer> {
  const debugging = request.replicaId === DEBUGGING_REPLICA_ID;
  const { partitionIndex, currentLeaderEpoch, timestamp } = query;
  if (timestamp < 0 && version < (FIRST_VERSION_WITH.get(timestamp) ?? Infinity)) {
    return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
  }
  const needs = debugging ? 'replica' : 'leader';
  const topic = findTopic(context.image, 'name', name);
  const replica = findReplica(context, topic, partitionIndex, currentLeaderEpoch, needs);
  if (typeof replica === 'number') return { errorCode: replica };
  const { startOffset, localStartOffset } = replica.log;
  if (timestamp === EARLIEST) return answerWith(replica, startOffset);
  if (timestamp === EARLIEST_LOCAL) return answerWith(replica, Math.max(startOffset, localStartOffset));
  if (timestamp === LATEST_TIERED || timestamp === EARLIEST_PENDING_UPLOAD) return {};

  let found: TimestampedOffset | undefined;
  if (timestamp !== LATEST) {
    // Past the request's timeout, all that are left would start at once.
    if (timeoutMs <= 0) return { errorCode: ErrorCode.REQUEST_TIMED_OUT };
    const lookup = await replica.log.offsetAtTime(timestamp === MAX_TIMESTAMP ? 'greatest' : timestamp, timeoutMs);
    const errorCode = replica.log.failed ? ErrorCode.KAFKA_STORAGE_ERROR : replica.check(currentLeaderEpoch, needs);
    if (errorCode !== ErrorCode.NONE) return { errorCode };
    if (lookup.kind === 'failed') return { errorCode: ErrorCode.KAFKA_STORAGE_ERROR };
    if (lookup.kind === 'timed out') return { errorCode: ErrorCode.REQUEST_TIMED_OUT };
    if (lookup.kind === 'found') found = lookup;
  }
  const visibleEnd = request.isolationLevel === READ_COMMITTED ? replica.log.stableOffset : replica.highWatermark;
  const endOffset = debugging ? replica.log.endOffset : visibleEnd;
  if (found !== undefined && found.offset < endOffset) {
    return { timestamp: found.timestampMs, offset: found.offset, leaderEpoch: found.leaderEpoch };
  }
  // A new leader must not report an end below one that its predecessor reported (KIP-207).
  if (!debugging && !replica.highWatermarkIsCurrent) {
    return { errorCode: version >= 5 ? ErrorCode.OFFSET_NOT_AVAILABLE : ErrorCode.LEADER_NOT_AVAILABLE };
  }
  return timestamp === LATEST ? { offset: endOffset, leaderEpoch: replica.leaderEpoch } : {};
}

function answerWith({ log, leaderEpoch }: ServedPartition, offset: number): Answer {
  const epoch = log.epochAt(offset);
  return { offset, leaderEpoch: epoch === NO_EPOCH ? leaderEpoch : epoch };
}
