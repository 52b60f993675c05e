import { arrayOf, defineApi, int8, int16, int32, int64, string, structs } from '../codec/schema.ts';

export const ListOffsets = defineApi({
  name: 'ListOffsets',
  key: 2,
  // Kafka dropped version 0, which the first clients of message format v1 use.
  minVersion: 0,
  maxVersion: 11,
  flexibleFrom: 6,
  request: {
    replicaId: int32,
    isolationLevel: int8.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        currentLeaderEpoch: int32.since(4).default(-1),
        timestamp: int64,
        maxNumOffsets: int32.until(0).default(1),
      }),
    }),
    timeoutMs: int32.since(10),
  },
  response: {
    throttleTimeMs: int32.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        oldStyleOffsets: arrayOf(int64).until(0),
        timestamp: int64.since(1).default(-1),
        offset: int64.since(1).default(-1),
        leaderEpoch: int32.since(4).default(-1),
      }),
    }),
  },
});
