import { arrayOf, defineApi, int16, int32, int64, string, structs } from '../codec/schema.ts';

export const DescribeTransactions = defineApi({
  name: 'DescribeTransactions',
  key: 65,
  minVersion: 0,
  maxVersion: 0,
  flexibleFrom: 0,
  request: { transactionalIds: arrayOf(string) },
  response: {
    throttleTimeMs: int32,
    transactionStates: structs({
      errorCode: int16,
      transactionalId: string,
      transactionState: string,
      transactionTimeoutMs: int32,
      transactionStartTimeMs: int64,
      producerId: int64,
      producerEpoch: int16,
      topics: structs({ topic: string, partitions: arrayOf(int32) }),
    }),
  },
});
