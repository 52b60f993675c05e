import { arrayOf, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const AlterReplicaLogDirs = defineApi({
  name: 'AlterReplicaLogDirs',
  key: 34,
  minVersion: 1,
  maxVersion: 2,
  flexibleFrom: 2,
  request: { dirs: structs({ path: string, topics: structs({ name: string, partitions: arrayOf(int32) }) }) },
  response: {
    throttleTimeMs: int32,
    results: structs({ topicName: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
