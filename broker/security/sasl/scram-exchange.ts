import type { ScramCredential } from '../../metadata/users.ts';
import type { ScramMechanism } from '../../protocol/scram-mechanisms.ts';
import { PasswordIdentity } from '../user-identities.ts';
import {
  type FindCredential,
  OTHER_IDENTITY,
  type SaslExchange,
  type SaslStep,
  WRONG_CREDENTIALS,
} from './exchange.ts';
import { hmac, isClientKey } from './scram-keys.ts';

const CLIENT_FIRST = /^(?<header>[ny],(?:a=(?<actAs>[^,]*))?,)(?<bare>n=(?<name>[^,]+),r=(?<nonce>[^,]+)(?:,.*)?)$/s;
const CLIENT_FINAL = /^(?<signed>c=(?<binding>[^,]+),r=(?<nonce>[^,]+)(?:,.*)?),p=(?<proof>[\w+/=]+)$/s;

interface Challenge {
  readonly userName: string;
  readonly credential: ScramCredential;
  readonly header: string;
  readonly nonce: string;
  /** The two first messages, as both sides sign them. */
  readonly transcript: string;
}

/**
 * RFC 5802, without channel binding, as Kafka has it.
 *
 * The password never crosses the wire. The client derives a key from it, and sends that key masked by a signature of
 * the messages so far. These hold a random nonce of the broker's, so a proof is worth nothing in another login. The
 * broker keeps only the key's hash, so the stored credential alone makes no proof. It looks the credential up again at
 * the end, so one that was changed or deleted meanwhile proves nothing. An unknown user is challenged with a decoy and
 * fails at the same step as a wrong password, so a client cannot learn who is a user.
 *
 * Only TLS protects what follows the login, and keeps an eavesdropper from trying passwords against what it has heard.
 */
export class ScramExchange implements SaslExchange {
  readonly #mechanism: ScramMechanism;
  readonly #find: FindCredential;
  readonly #serverNonce: string;
  #challenge: Challenge | undefined;

  constructor(mechanism: ScramMechanism, find: FindCredential, serverNonce: string) {
    this.#mechanism = mechanism;
    this.#find = find;
    this.#serverNonce = serverNonce;
  }

  step(message: Buffer): SaslStep {
    const text = message.toString();
    return this.#challenge === undefined ? this.#open(text) : this.#verify(text, this.#challenge);
  }

  #open(text: string): SaslStep {
    const { header = '', actAs, bare, name, nonce: clientNonce } = CLIENT_FIRST.exec(text)?.groups ?? {};
    if (name === undefined) return { kind: 'failed', reason: 'a malformed first SCRAM message' };
    const userName = name.replaceAll('=2C', ',').replaceAll('=3D', '=');
    if (actAs && actAs !== name) return { kind: 'failed', reason: OTHER_IDENTITY, userName };
    const credential = this.#find(userName, this.#mechanism);
    const nonce = clientNonce + this.#serverNonce;
    const reply = `r=${nonce},s=${credential.salt},i=${credential.iterations}`;
    this.#challenge = { userName, credential, header, nonce, transcript: `${bare},${reply}` };
    return { kind: 'challenge', reply: Buffer.from(reply) };
  }

  #verify(text: string, challenge: Challenge): SaslStep {
    const { userName, credential, header, transcript } = challenge;
    const mechanism = this.#mechanism;
    const { signed, binding, nonce, proof = '' } = CLIENT_FINAL.exec(text)?.groups ?? {};
    // librdkafka before 2.6.1 repeats its own nonce in front.
    if (binding !== Buffer.from(header).toString('base64') || !nonce?.endsWith(challenge.nonce)) {
      return { kind: 'failed', reason: 'a malformed last SCRAM message', userName };
    }
    const sign = (key: string): Buffer => hmac(mechanism, Buffer.from(key, 'base64'), `${transcript},${signed}`);
    const signature = sign(credential.storedKey);
    const clientKey = Buffer.from(Buffer.from(proof, 'base64').map((byte, at) => byte ^ (signature[at] ?? 0)));
    const isCurrent = this.#find(userName, mechanism).storedKey === credential.storedKey;
    if (!isClientKey(mechanism, credential, clientKey) || !isCurrent) {
      return { kind: 'failed', reason: WRONG_CREDENTIALS, userName };
    }
    const reply = Buffer.from(`v=${sign(credential.serverKey).toString('base64')}`);
    return { kind: 'proven', reply, identity: new PasswordIdentity(userName, mechanism) };
  }
}
