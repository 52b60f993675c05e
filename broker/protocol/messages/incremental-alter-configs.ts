import { bool, defineApi, int8, int32, string, structs } from '../codec/schema.ts';
import { alteredResources } from '../shared-fields.ts';

export const IncrementalAlterConfigs = defineApi({
  name: 'IncrementalAlterConfigs',
  key: 44,
  minVersion: 0,
  maxVersion: 1,
  flexibleFrom: 1,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, configOperation: int8, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response: { throttleTimeMs: int32, responses: alteredResources },
});
