/** In the order of Kafka's numbers for them, from 1. */
export const SCRAM_MECHANISMS = ['SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;
export type ScramMechanism = (typeof SCRAM_MECHANISMS)[number];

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
}
