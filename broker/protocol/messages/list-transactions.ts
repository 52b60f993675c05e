import { arrayOf, defineApi, int16, int32, int64, string, structs } from '../codec/schema.ts';

export const ListTransactions = defineApi({
  name: 'ListTransactions',
  key: 66,
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 0,
  request: {
    stateFilters: arrayOf(string),
    producerIdFilters: arrayOf(int64),
    durationFilter: int64.since(1).default(-1),
    transactionalIdPattern: string.since(2).optional(),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    unknownStateFilters: arrayOf(string),
    transactionStates: structs({ transactionalId: string, producerId: int64, transactionState: string }),
  },
});
