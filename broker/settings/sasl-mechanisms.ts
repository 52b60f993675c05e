/**
 * The SASL mechanisms that a listener can be given. With `needsTls`, whoever overhears a login could repeat it.
 * Each is served by its entry in security/sasl/mechanisms.ts.
 */
export const SASL_MECHANISMS = {
  'SCRAM-SHA-256': { needsTls: false },
  'SCRAM-SHA-512': { needsTls: false },
  PLAIN: { needsTls: true },
} as const satisfies Record<string, { needsTls: boolean }>;

export type SaslMechanism = keyof typeof SASL_MECHANISMS;

export const SASL_MECHANISM_NAMES = Object.keys(SASL_MECHANISMS) as SaslMechanism[];
