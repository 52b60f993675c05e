import { arrayOf, defineApi, int16, int32, string, structs } from '../codec/schema.ts';

export const ListGroups = defineApi({
  name: 'ListGroups',
  key: 16,
  minVersion: 0,
  maxVersion: 5,
  flexibleFrom: 3,
  request: { statesFilter: arrayOf(string).since(4), typesFilter: arrayOf(string).since(5) },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    groups: structs({ groupId: string, protocolType: string, groupState: string.since(4), groupType: string.since(5) }),
  },
});
