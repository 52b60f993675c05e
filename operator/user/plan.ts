import type { PutUser } from '../../admin-api/contract.ts';
import { clientFiles } from '../../apply/client-files.ts';
import { rightsOf } from '../../apply/user.ts';
import type { LoginListener } from '../../crds/listeners.ts';
import type { UserSpec } from '../../crds/user.ts';
import type { Files } from '../../kube/secret.ts';
import { AUTHENTICATIONS } from '../authentications.ts';
import { type Authority, trustOf } from '../certificates/authority.ts';

/** The listener that a User connects to. */
export interface UserListener {
  readonly listener: LoginListener;
  readonly bootstrap: string;
  /** Undefined without TLS. */
  readonly authority: Authority | undefined;
  /** The `ca.crt` of the listener's own Secret. */
  readonly suppliedCa: string | undefined;
}

export interface UserPlan {
  readonly username: string;
  readonly files: Files;
  readonly declaration: PutUser;
}

/** Keeps the credentials in `present`, the files of the User's Secret, for as long as they serve. */
export async function planUser(
  name: string,
  spec: UserSpec,
  target: UserListener,
  present: Files,
  secretDaysOld = 0,
): Promise<UserPlan> {
  const { listener, bootstrap, authority, suppliedCa } = target;
  const { mountPath } = spec;
  const kind = AUTHENTICATIONS[listener.authentication];
  const username = kind.usernameOf(name);
  const { forClient, forBrokers } = await kind.credentials({ username, present, secretDaysOld, mountPath, authority });
  const ca = listener.secretName === undefined ? authority && trustOf(authority) : suppliedCa;
  return {
    username,
    files: clientFiles({ bootstrap, protocol: listener.protocol, ca, login: forClient }, mountPath),
    declaration: { ...forBrokers, ...rightsOf(spec), managed: true },
  };
}
