import { arrayOf, bool, defineApi, int16, int32, int64, string, structs, uuid } from '../codec/schema.ts';

const partitions = structs({
  partitionIndex: int32,
  committedOffset: int64,
  committedLeaderEpoch: int32.since(5).default(-1),
  metadata: string.nullable(),
  errorCode: int16,
});

export const OffsetFetch = defineApi({
  name: 'OffsetFetch',
  key: 9,
  minVersion: 1,
  maxVersion: 10,
  flexibleFrom: 6,
  request: {
    groupId: string.until(7),
    topics: structs({ name: string, partitionIndexes: arrayOf(int32) })
      .until(7)
      .nullable(2),
    groups: structs({
      groupId: string,
      memberId: string.since(9).optional(),
      memberEpoch: int32.since(9).default(-1),
      topics: structs({ name: string.until(9), topicId: uuid.since(10), partitionIndexes: arrayOf(int32) }).nullable(),
    }).since(8),
    requireStable: bool.since(7),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: structs({ name: string, partitions }).until(7),
    errorCode: int16.since(2).until(7),
    groups: structs({
      groupId: string,
      topics: structs({ name: string.until(9), topicId: uuid.since(10), partitions }),
      errorCode: int16,
    }).since(8),
  },
});
