import { defineApi, int8, int16, int32, string, structs } from '../codec/schema.ts';

const versions = { minVersion: 1, maxVersion: 3, flexibleFrom: 2 };
const patternType = int8.default(3);
const error = { errorCode: int16, errorMessage: string.nullable() };
const resource = { resourceType: int8, resourceName: string };
const entry = { principal: string, host: string, operation: int8, permissionType: int8 };
const filter = {
  resourceTypeFilter: int8,
  resourceNameFilter: string.nullable(),
  patternTypeFilter: patternType,
  principalFilter: string.nullable(),
  hostFilter: string.nullable(),
  operation: int8,
  permissionType: int8,
};

export const DescribeAcls = defineApi({
  name: 'DescribeAcls',
  key: 29,
  ...versions,
  request: filter,
  response: { throttleTimeMs: int32, ...error, resources: structs({ ...resource, patternType, acls: structs(entry) }) },
});

export const CreateAcls = defineApi({
  name: 'CreateAcls',
  key: 30,
  ...versions,
  request: { creations: structs({ ...resource, resourcePatternType: patternType, ...entry }) },
  response: { throttleTimeMs: int32, results: structs(error) },
});

export const DeleteAcls = defineApi({
  name: 'DeleteAcls',
  key: 31,
  ...versions,
  request: { filters: structs(filter) },
  response: {
    throttleTimeMs: int32,
    filterResults: structs({ ...error, matchingAcls: structs({ ...error, ...resource, patternType, ...entry }) }),
  },
});
