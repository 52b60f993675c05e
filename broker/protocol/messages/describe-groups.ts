import { arrayOf, bool, bytes, defineApi, int16, int32, string, structs } from '../codec/schema.ts';
import { authorizedOperations } from '../shared-fields.ts';

export const DescribeGroups = defineApi({
  name: 'DescribeGroups',
  key: 15,
  minVersion: 0,
  maxVersion: 6,
  flexibleFrom: 5,
  request: { groups: arrayOf(string), includeAuthorizedOperations: bool.since(3) },
  response: {
    throttleTimeMs: int32.since(1),
    groups: structs({
      errorCode: int16,
      errorMessage: string.since(6).optional(),
      groupId: string,
      groupState: string,
      protocolType: string,
      protocolData: string,
      members: structs({
        memberId: string,
        groupInstanceId: string.since(4).optional(),
        clientId: string,
        clientHost: string,
        memberMetadata: bytes,
        memberAssignment: bytes,
      }),
      authorizedOperations: authorizedOperations.since(3),
    }),
  },
});
