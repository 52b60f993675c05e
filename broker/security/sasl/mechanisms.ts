import type { Random } from '../../host/random.ts';
import type { ScramMechanism } from '../../protocol/scram-mechanisms.ts';
import type { SaslMechanism } from '../../settings/sasl-mechanisms.ts';
import type { FindCredential, SaslExchange } from './exchange.ts';
import { PlainLogins } from './plain-logins.ts';
import { ScramExchange } from './scram-exchange.ts';

const NONCE_BYTES = 18;

/** For each mechanism, what starts a login by it. */
export type SaslServers = Record<SaslMechanism, () => SaslExchange>;

export function saslServers(findCredential: FindCredential, random: Random): SaslServers {
  const scram = (mechanism: ScramMechanism): SaslExchange =>
    new ScramExchange(mechanism, findCredential, random.bytes(NONCE_BYTES).toString('hex'));
  const plainLogins = new PlainLogins(findCredential);
  return {
    'SCRAM-SHA-256': () => scram('SCRAM-SHA-256'),
    'SCRAM-SHA-512': () => scram('SCRAM-SHA-512'),
    PLAIN: () => plainLogins,
  };
}
