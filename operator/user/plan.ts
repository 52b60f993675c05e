import { randomBytes } from 'node:crypto';
import type { PutUser } from '../../admin-api/contract.ts';
import type { UserSpec } from '../../crds/user.ts';
import { type Authority, trustOf } from '../certificates/authority.ts';
import { boundSeries, clientCertificate } from '../certificates/leaves.ts';
import type { ClientListener } from '../cluster/security.ts';
import type { Files } from '../runtime/secret.ts';
import { clientFiles } from './client-files.ts';

const CLUSTER_RESOURCE_NAME = 'kafka-cluster';
/** What needs no quoting in any of the files. Anything else in the Secret is replaced. */
const USABLE_PASSWORD = /^[\w-]{16,256}$/;

/** The listener that a User connects to. */
export interface Entrance {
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
  entrance: Entrance,
  present: Files,
  secretDaysOld = 0,
): Promise<UserPlan> {
  const { listener, bootstrap, authority, suppliedCa } = entrance;
  const signing = listener.authentication === 'Certificate' ? authority : undefined;
  const username = signing ? subjectOf(name) : name;
  const certificate = signing && (await clientCertificate(signing, username, present));
  const password = signing ? undefined : passwordFrom(present);
  const ca = listener.secretName === undefined ? authority && trustOf(authority) : suppliedCa;
  const acls = spec.acls.flatMap(({ operations, resourceName = CLUSTER_RESOURCE_NAME, ...rule }) =>
    operations.map((operation) => ({ ...rule, resourceName, operation })),
  );
  return {
    username,
    files: clientFiles({ bootstrap, protocol: listener.protocol, ca, username, password, certificate }, spec.mountPath),
    declaration: {
      password: password ?? null,
      acls,
      quotas: spec.quotas ?? {},
      certificateSeries: certificate ? boundSeries(certificate, secretDaysOld) : null,
      managed: true,
    },
  };
}

/** The user's name, for a User that logs in by a certificate. */
export function subjectOf(name: string): string {
  return `CN=${name}`;
}

function passwordFrom({ password = '' }: Files): string {
  return USABLE_PASSWORD.test(password) ? password : randomBytes(32).toString('base64url');
}
