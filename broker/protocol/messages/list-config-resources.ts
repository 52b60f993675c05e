import { arrayOf, defineApi, int8, int16, int32, string, structs } from '../codec/schema.ts';

export const ListConfigResources = defineApi({
  name: 'ListConfigResources',
  key: 74,
  minVersion: 0,
  maxVersion: 1,
  flexibleFrom: 0,
  request: { resourceTypes: arrayOf(int8).since(1) },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    configResources: structs({ resourceName: string, resourceType: int8.since(1).default(16) }),
  },
});
