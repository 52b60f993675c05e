import { arrayOf, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const DeleteGroups = defineApi({
  name: 'DeleteGroups',
  key: 42,
  minVersion: 0,
  maxVersion: 3,
  flexibleFrom: 2,
  request: { groupsNames: arrayOf(string) },
  response: {
    throttleTimeMs: int32,
    results: structs({ groupId: string, errorCode: int16, errorMessage: string.since(3).optional() }),
  },
});
