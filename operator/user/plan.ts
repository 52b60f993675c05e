import type { PutUser } from '../../admin-api/contract.ts';
import { clientFiles } from '../../apply/client-files.ts';
import { passwordFrom, rightsOf } from '../../apply/user.ts';
import type { UserSpec } from '../../crds/user.ts';
import { type Authority, trustOf } from '../certificates/authority.ts';
import { boundSeries, clientCertificate } from '../certificates/leaves.ts';
import type { ClientListener } from '../cluster/security.ts';
import type { Files } from '../runtime/secret.ts';

/** The listener that a User connects to. */
export interface UserListener {
  readonly listener: ClientListener;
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
  const signing = listener.authentication === 'Certificate' ? authority : undefined;
  const username = signing ? subjectOf(name) : name;
  const certificate = signing && (await clientCertificate(signing, username, present));
  const password = signing ? undefined : passwordFrom(present.password);
  const ca = listener.secretName === undefined ? authority && trustOf(authority) : suppliedCa;
  return {
    username,
    files: clientFiles({ bootstrap, protocol: listener.protocol, ca, username, password, certificate }, spec.mountPath),
    declaration: {
      password: password ?? null,
      ...rightsOf(spec),
      certificateSeries: certificate ? boundSeries(certificate, secretDaysOld) : null,
      managed: true,
    },
  };
}

/** The user's name, for a User that logs in by a certificate. */
export function subjectOf(name: string): string {
  return `CN=${name}`;
}
