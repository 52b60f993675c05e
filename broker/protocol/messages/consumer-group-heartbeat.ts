import { arrayOf, defineApi, int16, int32, string, struct, structs, uuid } from '../codec/schema.ts';

const topicPartitions = structs({ topicId: uuid, partitions: arrayOf(int32) });

export const ConsumerGroupHeartbeat = defineApi({
  name: 'ConsumerGroupHeartbeat',
  key: 68,
  minVersion: 0,
  maxVersion: 1,
  flexibleFrom: 0,
  request: {
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    instanceId: string.optional(),
    rackId: string.optional(),
    rebalanceTimeoutMs: int32.default(-1),
    subscribedTopicNames: arrayOf(string).optional(),
    subscribedTopicRegex: string.since(1).optional(),
    serverAssignor: string.optional(),
    topicPartitions: topicPartitions.optional(),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.optional(),
    memberId: string.optional(),
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    assignment: struct({ topicPartitions }).optional(),
  },
});
