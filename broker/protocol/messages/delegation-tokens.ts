import { bytes, defineApi, int16, int32, int64, string, structs } from '../codec/schema.ts';

const versions = { minVersion: 1, flexibleFrom: 2 };
const principal = { principalType: string, principalName: string };
const requester = { tokenRequesterPrincipalType: string.since(3), tokenRequesterPrincipalName: string.since(3) };
const newExpiry = { errorCode: int16, expiryTimestampMs: int64, throttleTimeMs: int32 };

export const CreateDelegationToken = defineApi({
  name: 'CreateDelegationToken',
  key: 38,
  ...versions,
  maxVersion: 3,
  request: {
    ownerPrincipalType: string.since(3).nullable(),
    ownerPrincipalName: string.since(3).nullable(),
    renewers: structs(principal),
    maxLifetimeMs: int64,
  },
  response: {
    errorCode: int16,
    ...principal,
    ...requester,
    issueTimestampMs: int64,
    expiryTimestampMs: int64,
    maxTimestampMs: int64,
    tokenId: string,
    hmac: bytes,
    throttleTimeMs: int32,
  },
});

export const RenewDelegationToken = defineApi({
  name: 'RenewDelegationToken',
  key: 39,
  ...versions,
  maxVersion: 2,
  request: { hmac: bytes, renewPeriodMs: int64 },
  response: newExpiry,
});

export const ExpireDelegationToken = defineApi({
  name: 'ExpireDelegationToken',
  key: 40,
  ...versions,
  maxVersion: 2,
  request: { hmac: bytes, expiryTimePeriodMs: int64 },
  response: newExpiry,
});

export const DescribeDelegationToken = defineApi({
  name: 'DescribeDelegationToken',
  key: 41,
  ...versions,
  maxVersion: 3,
  request: { owners: structs(principal).nullable() },
  response: {
    errorCode: int16,
    tokens: structs({
      ...principal,
      ...requester,
      issueTimestamp: int64,
      expiryTimestamp: int64,
      maxTimestamp: int64,
      tokenId: string,
      hmac: bytes,
      renewers: structs(principal),
    }),
    throttleTimeMs: int32,
  },
});
