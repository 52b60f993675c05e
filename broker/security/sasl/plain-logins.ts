import { SCRAM_MECHANISMS, type ScramMechanism } from '../../protocol/scram-mechanisms.ts';
import { PasswordIdentity } from '../user-identities.ts';
import {
  type FindCredential,
  OTHER_IDENTITY,
  type SaslExchange,
  type SaslStep,
  WRONG_CREDENTIALS,
} from './exchange.ts';
import { isPassword } from './scram-keys.ts';

/** About as many as can be checked before the first of them would time out. */
export const MAX_WAITING_LOGINS = 1000;

/** RFC 4616, checked against the SCRAM credentials. All logins share one of the threads that the disk needs too. */
export class PlainLogins implements SaslExchange {
  readonly #find: FindCredential;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  constructor(find: FindCredential) {
    this.#find = find;
  }

  step(message: Buffer): SaslStep | Promise<SaslStep> {
    const [actAs, userName, password, ...rest] = message.toString().split('\0');
    if (!userName || !password || rest.length > 0) return { kind: 'failed', reason: 'a malformed PLAIN message' };
    if (actAs && actAs !== userName) return { kind: 'failed', reason: OTHER_IDENTITY, userName };
    if (this.#waiting >= MAX_WAITING_LOGINS) return { kind: 'busy' };
    this.#waiting++;
    const checked = this.#last.then(() => this.#check(userName, password)).finally(() => this.#waiting--);
    this.#last = checked;
    return checked;
  }

  /** Tries every mechanism, so that the time does not tell which the user has, if any. */
  async #check(userName: string, password: string): Promise<SaslStep> {
    const proven: [ScramMechanism, storedKey: string][] = [];
    for (const mechanism of SCRAM_MECHANISMS) {
      const credential = this.#find(userName, mechanism);
      if (await isPassword(mechanism, credential, password)) proven.push([mechanism, credential.storedKey]);
    }
    // The check took a while, in which a credential may have been changed or deleted.
    const [by] = proven.findLast(([mechanism, key]) => this.#find(userName, mechanism).storedKey === key) ?? [];
    if (by === undefined) return { kind: 'failed', reason: WRONG_CREDENTIALS, userName };
    return { kind: 'proven', reply: Buffer.alloc(0), identity: new PasswordIdentity(userName, by) };
  }
}
