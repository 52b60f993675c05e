import { arrayOf, bool, defineApi, int16, int32, string, struct, structs, uuid } from '../codec/schema.ts';
import { authorizedOperations } from '../shared-fields.ts';

const cursor = struct({ topicName: string, partitionIndex: int32 }).optional();

export const DescribeTopicPartitions = defineApi({
  name: 'DescribeTopicPartitions',
  key: 75,
  minVersion: 0,
  maxVersion: 0,
  flexibleFrom: 0,
  request: { topics: structs({ name: string }), responsePartitionLimit: int32.default(2000), cursor },
  response: {
    throttleTimeMs: int32,
    topics: structs({
      errorCode: int16,
      name: string.nullable(),
      topicId: uuid,
      isInternal: bool,
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.default(-1),
        replicaNodes: arrayOf(int32),
        isrNodes: arrayOf(int32),
        eligibleLeaderReplicas: arrayOf(int32).optional(),
        lastKnownElr: arrayOf(int32).optional(),
        offlineReplicas: arrayOf(int32),
      }),
      topicAuthorizedOperations: authorizedOperations,
    }),
    nextCursor: cursor,
  },
});
