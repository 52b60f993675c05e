import { defineApi, int16, int32, string } from '../codec/schema.ts';

export const Heartbeat = defineApi({
  name: 'Heartbeat',
  key: 12,
  minVersion: 0,
  maxVersion: 4,
  flexibleFrom: 4,
  request: { groupId: string, generationId: int32, memberId: string, groupInstanceId: string.since(3).optional() },
  response: { throttleTimeMs: int32.since(1), errorCode: int16 },
});
