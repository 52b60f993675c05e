import { arrayOf, bool, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const AlterPartitionReassignments = defineApi({
  name: 'AlterPartitionReassignments',
  key: 45,
  minVersion: 0,
  maxVersion: 1,
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60_000),
    allowReplicationFactorChange: bool.since(1).default(true),
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, replicas: arrayOf(int32).optional() }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    allowReplicationFactorChange: bool.since(1).default(true),
    errorCode: int16,
    errorMessage: string.nullable(),
    responses: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});
