import { arrayOf, bytes, defineApi, int16, int64, string } from '../codec/schema.ts';

/** After version 0 the mechanism's messages travel as bare frames, and after version 1 in SaslAuthenticate. */
export const SaslHandshake = defineApi({
  name: 'SaslHandshake',
  key: 17,
  minVersion: 0,
  maxVersion: 1,
  flexibleFrom: Infinity,
  request: { mechanism: string },
  response: { errorCode: int16, mechanisms: arrayOf(string) },
});

export const SaslAuthenticate = defineApi({
  name: 'SaslAuthenticate',
  key: 36,
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 2,
  request: { authBytes: bytes },
  response: { errorCode: int16, errorMessage: string.nullable(), authBytes: bytes, sessionLifetimeMs: int64.since(1) },
});
