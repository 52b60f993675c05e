import {
  arrayOf,
  defineApi,
  INT64_MAX,
  int8,
  int16,
  int32,
  int64,
  records,
  string,
  struct,
  structs,
  uuid,
} from '../codec/schema.ts';
import { currentLeader, nodeEndpoints } from '../shared-fields.ts';

export const Fetch = defineApi({
  name: 'Fetch',
  key: 1,
  // Kafka dropped versions 2 and 3, which carry message format v1.
  minVersion: 2,
  maxVersion: 18,
  flexibleFrom: 12,
  request: {
    clusterId: string.since(12).optional().tagged(0),
    replicaId: int32.until(14).default(-1),
    replicaState: struct({ replicaId: int32.default(-1), replicaEpoch: int64.default(-1) })
      .since(15)
      .tagged(1),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.since(3).default(0x7fff_ffff),
    isolationLevel: int8.since(4),
    sessionId: int32.since(7),
    sessionEpoch: int32.since(7).default(-1),
    topics: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32.since(9).default(-1),
        fetchOffset: int64,
        lastFetchedEpoch: int32.since(12).default(-1),
        logStartOffset: int64.since(5).default(-1),
        partitionMaxBytes: int32,
        replicaDirectoryId: uuid.since(17).tagged(0),
        highWatermark: int64.since(18).default(INT64_MAX).tagged(1),
      }),
    }),
    forgottenTopicsData: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: arrayOf(int32),
    }).since(7),
    rackId: string.since(11),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16.since(7),
    sessionId: int32.since(7),
    responses: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        highWatermark: int64,
        lastStableOffset: int64.since(4).default(-1),
        logStartOffset: int64.since(5).default(-1),
        divergingEpoch: struct({ epoch: int32.default(-1), endOffset: int64.default(-1) })
          .since(12)
          .tagged(0),
        currentLeader: currentLeader.since(12).tagged(1),
        snapshotId: struct({ endOffset: int64.default(-1), epoch: int32.default(-1) })
          .since(12)
          .tagged(2),
        abortedTransactions: structs({ producerId: int64, firstOffset: int64 }).since(4).nullable(),
        preferredReadReplica: int32.since(11).default(-1),
        records: records.nullable(),
      }),
    }),
    nodeEndpoints: nodeEndpoints.since(16).tagged(0),
  },
});
