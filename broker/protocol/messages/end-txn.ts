import { bool, defineApi, int16, int32, int64, string } from '../codec/schema.ts';

export const EndTxn = defineApi({
  name: 'EndTxn',
  key: 26,
  minVersion: 0,
  maxVersion: 5,
  flexibleFrom: 3,
  request: { transactionalId: string, producerId: int64, producerEpoch: int16, committed: bool },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    producerId: int64.since(5).default(-1),
    producerEpoch: int16.since(5).default(-1),
  },
});
