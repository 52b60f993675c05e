import { bool, bytes, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const JoinGroup = defineApi({
  name: 'JoinGroup',
  key: 11,
  minVersion: 0,
  maxVersion: 9,
  flexibleFrom: 6,
  request: {
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32.since(1).default(-1),
    memberId: string,
    groupInstanceId: string.since(5).optional(),
    protocolType: string,
    protocols: structs({ name: string, metadata: bytes }),
    reason: string.since(8).optional(),
  },
  response: {
    throttleTimeMs: int32.since(2),
    errorCode: int16,
    generationId: int32.default(-1),
    protocolType: string.since(7).optional(),
    protocolName: string.nullable(7),
    leader: string,
    skipAssignment: bool.since(9),
    memberId: string,
    members: structs({ memberId: string, groupInstanceId: string.since(5).optional(), metadata: bytes }),
  },
});
