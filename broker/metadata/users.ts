import type { ScramMechanism } from '../protocol/scram-mechanisms.ts';

/** What RFC 5802 has a server keep, in base64. It proves a password, and cannot stand in for one. */
export interface ScramCredential {
  readonly salt: string;
  readonly iterations: number;
  readonly storedKey: string;
  readonly serverKey: string;
}

export type ScramCredentials = { readonly [Mechanism in ScramMechanism]?: ScramCredential };

export interface UserState {
  readonly name: string;
  /** The version of the commit that made it, which tells it from an earlier user of the same name. */
  readonly createdIn: number;
  /** Made through the admin API, so it exists even with no password, as the holder of a certificate does. */
  readonly declared: boolean;
  readonly scram: ScramCredentials;
  /** Only certificates of this series stand for it. Absent, any with its name does. */
  readonly certificateSeries?: string;
  /** For a user that the operator manages: the id of the cluster's secret when the operator last declared it. */
  readonly managedUnder?: string;
}

/**
 * A Cluster that is made again has a new secret, and may inherit users whose Users were deleted meanwhile. So a managed
 * user cannot log in until the operator has declared it under the present secret.
 */
export function isSuspended(user: UserState | undefined, secretId: string): boolean {
  return user?.managedUnder !== undefined && user.managedUnder !== secretId;
}
