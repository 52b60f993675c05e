import type { ScramCredential } from '../../metadata/users.ts';
import type { ScramMechanism } from '../../protocol/scram-mechanisms.ts';
import type { Identity } from '../identity.ts';

export type SaslStep =
  | { readonly kind: 'challenge'; readonly reply: Buffer }
  | { readonly kind: 'proven'; readonly reply: Buffer; readonly identity: Identity }
  /** The reason is for the broker's log. The client is told none, so that it cannot learn who is a user. */
  | { readonly kind: 'failed'; readonly reason: string; readonly userName?: string }
  /** Nothing is known of the password, and the client should try again. */
  | { readonly kind: 'busy' };

/** The server's side of one login. It keeps no reference to a message. */
export interface SaslExchange {
  step(message: Buffer): SaslStep | Promise<SaslStep>;
}

/** Gives the user's credential of this moment, or a decoy. */
export type FindCredential = (userName: string, mechanism: ScramMechanism) => ScramCredential;

export const WRONG_CREDENTIALS = 'a wrong password or an unknown user';
export const OTHER_IDENTITY = 'it asks to act as another user';
