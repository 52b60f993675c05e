import { createHash, createHmac, pbkdf2Sync } from 'node:crypto';
import type { ScramCredentials } from '../../../broker/metadata/users.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { SaslAuthenticate, SaslHandshake } from '../../../broker/protocol/messages/sasl.ts';
import type { Login, SimulatedClient } from './client.ts';

export const SASL_PORT = 9093;
const MECHANISM = 'SCRAM-SHA-256';
const SALT = Buffer.from('the salt of every simulated user');
const ITERATIONS = 4096;

export class LoginRefused extends Error {}

const hmac = (key: Buffer, text: string) => createHmac('sha256', key).update(text).digest();

/** The client's side of RFC 5802. Making one takes milliseconds, so runs share them. */
export class ScramUser implements Login {
  readonly port = SASL_PORT;
  readonly name: string;
  readonly #clientKey: Buffer;
  readonly #storedKey: Buffer;
  readonly #serverKey: Buffer;

  constructor(name: string, password: string) {
    const salted = pbkdf2Sync(password, SALT, ITERATIONS, 32, 'sha256');
    this.name = name;
    this.#clientKey = hmac(salted, 'Client Key');
    this.#storedKey = createHash('sha256').update(this.#clientKey).digest();
    this.#serverKey = hmac(salted, 'Server Key');
  }

  /** What the brokers keep of its password. */
  get credentials(): ScramCredentials {
    const [salt, storedKey, serverKey] = [SALT, this.#storedKey, this.#serverKey].map((key) => key.toString('base64'));
    return { [MECHANISM]: { salt, iterations: ITERATIONS, storedKey, serverKey } };
  }

  async perform(client: SimulatedClient): Promise<void> {
    const exchange = async (message: string) => {
      const { errorCode, authBytes } = await client.send(SaslAuthenticate, { authBytes: Buffer.from(message) });
      if (errorCode === ErrorCode.NONE) return String(authBytes);
      client.disconnect();
      throw new LoginRefused(`wrong error: the login of ${this.name} has ${errorCode}`);
    };
    await client.send(SaslHandshake, { mechanism: MECHANISM });
    const first = `n=${this.name},r=${client.clock.nowMs()}`;
    const challenge = await exchange(`n,,${first}`);
    const [nonce] = challenge.split(',');
    const last = `c=biws,${nonce}`;
    const signature = hmac(this.#storedKey, `${first},${challenge},${last}`);
    const proof = Buffer.from(this.#clientKey.map((byte, at) => byte ^ signature[at]));
    await exchange(`${last},p=${proof.toString('base64')}`);
  }
}
