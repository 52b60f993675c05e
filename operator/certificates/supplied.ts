import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext } from 'node:tls';
import type { Files } from '../../kube/secret.ts';

const SERVER_AUTHENTICATION = '1.3.6.1.5.5.7.3.1';
const ANY_USAGE = '2.5.29.37.0';
/** An issuer's clock may be a little ahead of the operator's. */
const CLOCK_SLACK_MS = 60_000;

/** Why a broker could not load these files, as the rest of a sentence about their Secret. */
export function whyUnloadable({ 'tls.crt': cert, 'tls.key': key }: Files): string | undefined {
  if (!cert || !key) return 'must exist, with a tls.crt and its tls.key';
  const certificate = attempt(() => new X509Certificate(cert));
  if (certificate instanceof Error) return 'has a tls.crt that is no certificate in PEM';
  const privateKey = attempt(() => createPrivateKey({ key, passphrase: '' }));
  if (privateKey instanceof Error) return 'has a tls.key that is encrypted, or no private key in PEM';
  if (!certificate.checkPrivateKey(privateKey)) {
    return "has a tls.key that does not belong to the first certificate in tls.crt, which must be the broker's own";
  }
  const context = attempt(() => createSecureContext({ cert, key }));
  return context instanceof Error ? `has a certificate that TLS refuses (${context.message})` : undefined;
}

/** Why a client would refuse it under any name, as the rest of a sentence about its Secret. */
export function whyInvalid({ validFrom, validTo, keyUsage }: X509Certificate, nowMs: number): string | undefined {
  const [from, to] = [new Date(validFrom), new Date(validTo)];
  if (to.getTime() < nowMs) return `has a certificate that expired at ${to.toISOString()}`;
  if (from.getTime() > nowMs + CLOCK_SLACK_MS) return `has a certificate that is valid only from ${from.toISOString()}`;
  const isForServers = keyUsage?.some((usage) => [SERVER_AUTHENTICATION, ANY_USAGE].includes(usage)) ?? true;
  return isForServers ? undefined : 'has a certificate whose usages lack "server auth"';
}

/** Go's clients take a wildcard only for a whole label. */
export function missingHosts(certificate: X509Certificate, hosts: readonly string[]): string[] {
  const isNamed = (host: string): string | undefined =>
    isIP(host)
      ? certificate.checkIP(host)
      : certificate.checkHost(host.replace(/\.$/, ''), { partialWildcards: false });
  return [...new Set(hosts)].filter((host) => !isNamed(host));
}

function attempt<Value>(make: () => Value): Value | Error {
  try {
    return make();
  } catch (error) {
    return error as Error;
  }
}
