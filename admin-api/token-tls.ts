// TLS 1.3 with a pre-shared key that comes from the admin token. It needs no certificate, so every admin port takes it,
// and each side proves to the other that it knows the token before a request is sent.
import { createHmac } from 'node:crypto';
import type { ConnectionOptions } from 'node:tls';
import type { PresharedKey } from '../broker/host/network.ts';

const IDENTITY = 'tidemark-admin';

/** The identity tells a broker that holds two tokens which is meant. It shows no more of it than the handshake does. */
function presharedKeyOf(token: string): PresharedKey {
  const derive = (purpose: string): Buffer => createHmac('sha256', token).update(purpose).digest();
  return { identity: `${IDENTITY} ${derive('identity').toString('hex', 0, 8)}`, psk: derive('admin port') };
}

/** A broker's side. A client with an unknown token meets the first key, and so learns that its token is wrong. */
export function presharedKeysOf(tokens: readonly string[]): (identity: string) => Buffer | undefined {
  const keys = tokens.map(presharedKeyOf);
  return (identity) =>
    identity.startsWith(IDENTITY) ? (keys.find((key) => key.identity === identity) ?? keys[0])?.psk : undefined;
}

export function tokenTlsOptions(token: string): ConnectionOptions {
  const key = presharedKeyOf(token);
  return {
    pskCallback: () => key,
    minVersion: 'TLSv1.3',
    // OpenSSL binds such a key to SHA-256, and would pass it over for a cipher with another hash.
    ciphers: 'TLS_AES_128_GCM_SHA256',
    // A server may ignore the key and show a certificate instead. None is trusted, whatever the environment says.
    ca: [],
    rejectUnauthorized: true,
  };
}
