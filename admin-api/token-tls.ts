// TLS 1.3 with a pre-shared key that comes from the admin token. It needs no certificate, so every admin port takes it,
// and each side proves to the other that it knows the token before a request is sent.
import { createHmac } from 'node:crypto';
import type { ConnectionOptions } from 'node:tls';
import type { PresharedKey } from '../broker/host/network.ts';

export function presharedKeyOf(token: string): PresharedKey {
  return { identity: 'tidemark-admin', psk: createHmac('sha256', token).update('admin port').digest() };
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
