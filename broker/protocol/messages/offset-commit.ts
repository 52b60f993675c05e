import { defineApi, int16, int32, int64, string, structs, uuid } from '../codec/schema.ts';

export const OffsetCommit = defineApi({
  name: 'OffsetCommit',
  key: 8,
  minVersion: 2,
  maxVersion: 10,
  flexibleFrom: 8,
  request: {
    groupId: string,
    generationIdOrMemberEpoch: int32.default(-1),
    memberId: string,
    groupInstanceId: string.since(7).optional(),
    retentionTimeMs: int64.until(4).default(-1),
    topics: structs({
      name: string.until(9),
      topicId: uuid.since(10),
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(6).default(-1),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: structs({
      name: string.until(9),
      topicId: uuid.since(10),
      partitions: structs({ partitionIndex: int32, errorCode: int16 }),
    }),
  },
});
