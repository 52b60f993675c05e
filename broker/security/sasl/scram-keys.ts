import { createHash, createHmac, pbkdf2, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import type { Random } from '../../host/random.ts';
import type { ScramCredential } from '../../metadata/users.ts';
import type { ScramMechanism } from '../../protocol/scram-mechanisms.ts';

/** Kafka's bounds. The lower is also what its tools choose. */
export const MIN_ITERATIONS = 4096;
export const MAX_ITERATIONS = 16_384;

const DIGESTS = {
  'SCRAM-SHA-256': { name: 'sha256', bytes: 32 },
  'SCRAM-SHA-512': { name: 'sha512', bytes: 64 },
} as const;

export function hmac(mechanism: ScramMechanism, key: Buffer | string, text: string): Buffer {
  return createHmac(DIGESTS[mechanism].name, key).update(text).digest();
}

/** Takes milliseconds, off the loop. As in Kafka, the password is not normalised. */
export function saltPassword(
  mechanism: ScramMechanism,
  password: string,
  salt: Buffer,
  iterations: number,
): Promise<Buffer> {
  return promisify(pbkdf2)(password, salt, iterations, DIGESTS[mechanism].bytes, DIGESTS[mechanism].name);
}

export function credentialOf(
  mechanism: ScramMechanism,
  saltedPassword: Buffer,
  salt: Buffer,
  iterations: number,
): ScramCredential {
  return {
    salt: salt.toString('base64'),
    iterations,
    storedKey: hash(mechanism, hmac(mechanism, saltedPassword, 'Client Key')).toString('base64'),
    serverKey: hmac(mechanism, saltedPassword, 'Server Key').toString('base64'),
  };
}

export async function newCredential(
  mechanism: ScramMechanism,
  password: string,
  random: Random,
): Promise<ScramCredential> {
  const salt = saltFrom(random.bytes(17));
  return credentialOf(mechanism, await saltPassword(mechanism, password, salt, MIN_ITERATIONS), salt, MIN_ITERATIONS);
}

/** Stands in for an unknown user's. It looks like a real one, is the same on every broker, and fits no password. */
export function decoyCredential(mechanism: ScramMechanism, userName: string, secret: string): ScramCredential {
  const derive = (purpose: string): Buffer => hmac(mechanism, secret, `decoy ${purpose} ${userName}`);
  const key = derive('key').toString('base64');
  const salt = saltFrom(derive('salt').subarray(0, 17)).toString('base64');
  return { salt, iterations: MIN_ITERATIONS, storedKey: key, serverKey: key };
}

export function isClientKey(mechanism: ScramMechanism, { storedKey }: ScramCredential, clientKey: Buffer): boolean {
  return timingSafeEqual(hash(mechanism, clientKey), Buffer.from(storedKey, 'base64'));
}

export async function isPassword(
  mechanism: ScramMechanism,
  credential: ScramCredential,
  password: string,
): Promise<boolean> {
  const salted = await saltPassword(mechanism, password, Buffer.from(credential.salt, 'base64'), credential.iterations);
  return isClientKey(mechanism, credential, hmac(mechanism, salted, 'Client Key'));
}

function hash(mechanism: ScramMechanism, bytes: Buffer): Buffer {
  return createHash(DIGESTS[mechanism].name).update(bytes).digest();
}

/** 130 bits in base 36, the form that Kafka's tools give a salt, so that its form does not tell who made it. */
function saltFrom(seventeenBytes: Buffer): Buffer {
  return Buffer.from((BigInt(`0x${seventeenBytes.toString('hex')}`) >> 6n).toString(36));
}
