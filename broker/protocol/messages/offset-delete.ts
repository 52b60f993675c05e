import { defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const OffsetDelete = defineApi({
  name: 'OffsetDelete',
  key: 47,
  minVersion: 0,
  maxVersion: 0,
  flexibleFrom: Infinity,
  request: { groupId: string, topics: structs({ name: string, partitions: structs({ partitionIndex: int32 }) }) },
  response: {
    errorCode: int16,
    throttleTimeMs: int32,
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
