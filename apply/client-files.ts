import { formatProperties } from '../broker/settings/properties.ts';
import type { Protocol } from '../broker/settings/security-settings.ts';

const MECHANISM = 'SCRAM-SHA-512';
const LOGIN_MODULE = 'org.apache.kafka.common.security.scram.ScramLoginModule';

/** All that a client needs in order to connect. */
export interface ClientAccess {
  /** One address, or several with commas between them. */
  readonly bootstrap: string;
  readonly protocol: Protocol;
  /** Undefined without TLS, or if the brokers' certificate is from a public authority. */
  readonly ca: string | undefined;
  readonly username: string;
  readonly password?: string;
  readonly certificate?: { readonly cert: string; readonly key: string };
}

/** The content of a User's Secret, by file name. */
export function clientFiles(access: ClientAccess, mountPath: string): Readonly<Record<string, string>> {
  const { bootstrap, ca, username, password, certificate } = access;
  return {
    // Not every client takes a list.
    bootstrap: bootstrap.replace(/,.*/, ''),
    username,
    ...(password && { password }),
    ...(certificate && { 'tls.crt': certificate.cert, 'tls.key': certificate.key }),
    ...(ca && { 'ca.crt': ca }),
    'java.properties': javaProperties(access),
    'librdkafka.properties': librdkafkaProperties(access, mountPath),
  };
}

/** It holds the certificates themselves, and so works wherever it lies. */
function javaProperties({ bootstrap, protocol, ca, username, password, certificate }: ClientAccess): string {
  const oneLine = (pem: string): string => pem.replaceAll('\\', '\\\\').replace(/\r\n?|\n/g, '\\n');
  return formatProperties({
    'bootstrap.servers': bootstrap,
    'security.protocol': protocol,
    ...(ca && { 'ssl.truststore.type': 'PEM', 'ssl.truststore.certificates': oneLine(ca) }),
    ...(password && {
      'sasl.mechanism': MECHANISM,
      'sasl.jaas.config': `${LOGIN_MODULE} required username="${username}" password="${password}";`,
    }),
    ...(certificate && {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.certificate.chain': oneLine(certificate.cert),
      'ssl.keystore.key': oneLine(certificate.key),
    }),
  });
}

/** Its format has no way to write a line break, so it names the other files. */
function librdkafkaProperties(access: ClientAccess, mountPath: string): string {
  const { bootstrap, protocol, ca, username, password, certificate } = access;
  return formatProperties({
    'bootstrap.servers': bootstrap,
    'security.protocol': protocol,
    // Before librdkafka 2.0, the default was to accept any name.
    ...(protocol.endsWith('SSL') && { 'ssl.endpoint.identification.algorithm': 'https' }),
    ...(ca && { 'ssl.ca.location': `${mountPath}/ca.crt` }),
    ...(password && { 'sasl.mechanism': MECHANISM, 'sasl.username': username, 'sasl.password': password }),
    ...(certificate && {
      'ssl.certificate.location': `${mountPath}/tls.crt`,
      'ssl.key.location': `${mountPath}/tls.key`,
    }),
  });
}
