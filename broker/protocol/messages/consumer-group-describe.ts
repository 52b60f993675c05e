import { arrayOf, bool, defineApi, int8, int16, int32, string, struct, structs, uuid } from '../codec/schema.ts';
import { authorizedOperations } from '../shared-fields.ts';

const assignment = struct({
  topicPartitions: structs({ topicId: uuid, topicName: string, partitions: arrayOf(int32) }),
});

export const ConsumerGroupDescribe = defineApi({
  name: 'ConsumerGroupDescribe',
  key: 69,
  minVersion: 0,
  maxVersion: 1,
  flexibleFrom: 0,
  request: { groupIds: arrayOf(string), includeAuthorizedOperations: bool },
  response: {
    throttleTimeMs: int32,
    groups: structs({
      errorCode: int16,
      errorMessage: string.optional(),
      groupId: string,
      groupState: string,
      groupEpoch: int32,
      assignmentEpoch: int32,
      assignorName: string,
      members: structs({
        memberId: string,
        instanceId: string.optional(),
        rackId: string.optional(),
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: arrayOf(string),
        subscribedTopicRegex: string.optional(),
        assignment,
        targetAssignment: assignment,
        memberType: int8.since(1).default(-1),
      }),
      authorizedOperations,
    }),
  },
});
