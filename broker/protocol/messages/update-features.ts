import { bool, defineApi, int8, int16, int32, string, structs } from '../codec/schema.ts';

const error = { errorCode: int16, errorMessage: string.nullable() };

export const UpdateFeatures = defineApi({
  name: 'UpdateFeatures',
  key: 57,
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60_000),
    featureUpdates: structs({
      feature: string,
      maxVersionLevel: int16,
      allowDowngrade: bool.until(0),
      upgradeType: int8.since(1).default(1),
    }),
    validateOnly: bool.since(1),
  },
  response: { throttleTimeMs: int32, ...error, results: structs({ feature: string, ...error }).until(1) },
});
