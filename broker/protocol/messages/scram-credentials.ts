import { bytes, defineApi, int8, int16, int32, string, structs } from '../codec/schema.ts';

const versions = { minVersion: 0, maxVersion: 0, flexibleFrom: 0 };
const error = { errorCode: int16, errorMessage: string.nullable() };

export const DescribeUserScramCredentials = defineApi({
  name: 'DescribeUserScramCredentials',
  key: 50,
  ...versions,
  request: { users: structs({ name: string }).nullable() },
  response: {
    throttleTimeMs: int32,
    ...error,
    results: structs({ user: string, ...error, credentialInfos: structs({ mechanism: int8, iterations: int32 }) }),
  },
});

export const AlterUserScramCredentials = defineApi({
  name: 'AlterUserScramCredentials',
  key: 51,
  ...versions,
  request: {
    deletions: structs({ name: string, mechanism: int8 }),
    upsertions: structs({ name: string, mechanism: int8, iterations: int32, salt: bytes, saltedPassword: bytes }),
  },
  response: { throttleTimeMs: int32, results: structs({ user: string, ...error }) },
});
