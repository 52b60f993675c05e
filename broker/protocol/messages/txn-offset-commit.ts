import { defineApi, int16, int32, int64, string, structs, uuid } from '../codec/schema.ts';

export const TxnOffsetCommit = defineApi({
  name: 'TxnOffsetCommit',
  key: 28,
  minVersion: 0,
  maxVersion: 6,
  flexibleFrom: 3,
  request: {
    transactionalId: string,
    groupId: string,
    producerId: int64,
    producerEpoch: int16,
    generationIdOrMemberEpoch: int32.since(3).default(-1),
    memberId: string.since(3),
    groupInstanceId: string.since(3).optional(),
    topics: structs({
      name: string.until(5),
      topicId: uuid.since(6),
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(2).default(-1),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    topics: structs({
      name: string.until(5),
      topicId: uuid.since(6),
      partitions: structs({ partitionIndex: int32, errorCode: int16 }),
    }),
  },
});
