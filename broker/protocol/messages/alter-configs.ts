import { bool, defineApi, int8, int32, string, structs } from '../codec/schema.ts';
import { alteredResources } from '../shared-fields.ts';

export const AlterConfigs = defineApi({
  name: 'AlterConfigs',
  key: 33,
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 2,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response: { throttleTimeMs: int32, responses: alteredResources },
});
