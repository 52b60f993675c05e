import { arrayOf, bool, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const CreatePartitions = defineApi({
  name: 'CreatePartitions',
  key: 37,
  minVersion: 0,
  maxVersion: 3,
  flexibleFrom: 2,
  request: {
    topics: structs({ name: string, count: int32, assignments: structs({ brokerIds: arrayOf(int32) }).nullable() }),
    timeoutMs: int32,
    validateOnly: bool,
  },
  response: {
    throttleTimeMs: int32,
    results: structs({ name: string, errorCode: int16, errorMessage: string.optional() }),
  },
});
