import { defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const LeaveGroup = defineApi({
  name: 'LeaveGroup',
  key: 13,
  minVersion: 0,
  maxVersion: 5,
  flexibleFrom: 4,
  request: {
    groupId: string,
    memberId: string.until(2),
    members: structs({
      memberId: string,
      groupInstanceId: string.optional(),
      reason: string.since(5).optional(),
    }).since(3),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    members: structs({ memberId: string, groupInstanceId: string.nullable(), errorCode: int16 }).since(3),
  },
});
