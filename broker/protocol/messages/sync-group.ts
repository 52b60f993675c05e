import { bytes, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const SyncGroup = defineApi({
  name: 'SyncGroup',
  key: 14,
  minVersion: 0,
  maxVersion: 5,
  flexibleFrom: 4,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.since(3).optional(),
    protocolType: string.since(5).optional(),
    protocolName: string.since(5).optional(),
    assignments: structs({ memberId: string, assignment: bytes }),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    protocolType: string.since(5).optional(),
    protocolName: string.since(5).optional(),
    assignment: bytes,
  },
});
