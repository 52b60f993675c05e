import { formatProperties } from '../broker/settings/properties.ts';
import type { Protocol } from '../broker/settings/security-settings.ts';
import type { ConfigValues } from '../broker/settings/setting.ts';

const MECHANISM = 'SCRAM-SHA-512';
const LOGIN_MODULE = 'org.apache.kafka.common.security.scram.ScramLoginModule';

type Files = Readonly<Record<string, string>>;

/** What one way of logging in adds to a client's files. */
export interface ClientLogin {
  readonly username: string;
  readonly files: Files;
  readonly javaSettings: ConfigValues;
  readonly librdkafkaSettings: ConfigValues;
}

/** All that a client needs in order to connect. */
export interface ClientAccess {
  /** One address, or several with commas between them. */
  readonly bootstrap: string;
  readonly protocol: Protocol;
  /** Undefined without TLS, or if the brokers' certificate is from a public authority. */
  readonly ca: string | undefined;
  readonly login: ClientLogin;
}

export function passwordLogin(username: string, password: string): ClientLogin {
  return {
    username,
    files: { password },
    javaSettings: {
      'sasl.mechanism': MECHANISM,
      'sasl.jaas.config': `${LOGIN_MODULE} required username="${username}" password="${password}";`,
    },
    librdkafkaSettings: { 'sasl.mechanism': MECHANISM, 'sasl.username': username, 'sasl.password': password },
  };
}

export function certificateLogin(
  username: string,
  { cert, key }: { cert: string; key: string },
  mountPath: string,
): ClientLogin {
  return {
    username,
    files: { 'tls.crt': cert, 'tls.key': key },
    javaSettings: {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.certificate.chain': oneLine(cert),
      'ssl.keystore.key': oneLine(key),
    },
    librdkafkaSettings: {
      'ssl.certificate.location': `${mountPath}/tls.crt`,
      'ssl.key.location': `${mountPath}/tls.key`,
    },
  };
}

/** The content of a User's Secret, by file name. */
export function clientFiles(access: ClientAccess, mountPath: string): Files {
  const { bootstrap, ca, login } = access;
  return {
    // Not every client takes a list.
    bootstrap: bootstrap.replace(/,.*/, ''),
    username: login.username,
    ...login.files,
    ...(ca && { 'ca.crt': ca }),
    'java.properties': javaProperties(access),
    'librdkafka.properties': librdkafkaProperties(access, mountPath),
  };
}

/** It holds the certificates themselves, and so works wherever it lies. */
function javaProperties({ bootstrap, protocol, ca, login }: ClientAccess): string {
  return formatProperties({
    'bootstrap.servers': bootstrap,
    'security.protocol': protocol,
    ...(ca && { 'ssl.truststore.type': 'PEM', 'ssl.truststore.certificates': oneLine(ca) }),
    ...login.javaSettings,
  });
}

/** Its format has no way to write a line break, so it names the other files. */
function librdkafkaProperties({ bootstrap, protocol, ca, login }: ClientAccess, mountPath: string): string {
  return formatProperties({
    'bootstrap.servers': bootstrap,
    'security.protocol': protocol,
    // Before librdkafka 2.0, the default was to accept any name.
    ...(protocol.endsWith('SSL') && { 'ssl.endpoint.identification.algorithm': 'https' }),
    ...(ca && { 'ssl.ca.location': `${mountPath}/ca.crt` }),
    ...login.librdkafkaSettings,
  });
}

function oneLine(pem: string): string {
  return pem.replaceAll('\\', '\\\\').replace(/\r\n?|\n/g, '\\n');
}
