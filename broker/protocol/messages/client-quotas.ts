import { bool, defineApi, float64, int8, int16, int32, string, structs } from '../codec/schema.ts';

const versions = { minVersion: 0, maxVersion: 1, flexibleFrom: 1 };
const error = { errorCode: int16, errorMessage: string.nullable() };
const entity = structs({ entityType: string, entityName: string.nullable() });

export const DescribeClientQuotas = defineApi({
  name: 'DescribeClientQuotas',
  key: 48,
  ...versions,
  request: { components: structs({ entityType: string, matchType: int8, match: string.nullable() }), strict: bool },
  response: {
    throttleTimeMs: int32,
    ...error,
    entries: structs({ entity, values: structs({ key: string, value: float64 }) }).nullable(),
  },
});

export const AlterClientQuotas = defineApi({
  name: 'AlterClientQuotas',
  key: 49,
  ...versions,
  request: {
    entries: structs({ entity, ops: structs({ key: string, value: float64, remove: bool }) }),
    validateOnly: bool,
  },
  response: { throttleTimeMs: int32, entries: structs({ ...error, entity }) },
});
