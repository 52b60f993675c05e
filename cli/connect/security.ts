import type { ConnectionOptions } from '@platformatic/kafka';
import { type Command, Option } from 'commander';
import { readText } from '../../broker/process/text-file.ts';

const MECHANISMS = ['SCRAM-SHA-512', 'SCRAM-SHA-256', 'PLAIN'] as const;

export interface SecurityOptions {
  readonly tls?: boolean;
  readonly caFile?: string;
  readonly certFile?: string;
  readonly keyFile?: string;
  readonly user?: string;
  readonly passwordFile?: string;
  readonly mechanism?: (typeof MECHANISMS)[number];
}

/** No flag takes a password, since other users of the machine can read a command line. */
export function addKafkaSecurityOptions(command: Command): Command {
  return command
    .optionsGroup('TLS and SASL:')
    .option('--tls', 'connect by TLS, as --ca-file and --cert-file do')
    .option('--cert-file <path>', 'a client certificate (PEM)')
    .option('--key-file <path>', 'its private key (PEM)')
    .option('--user <name>', 'sign in by SASL')
    .option('--password-file <path>', "the user's password (default: $TIDEMARK_PASSWORD)")
    .addOption(new Option('--mechanism <name>', 'the SASL mechanism').choices(MECHANISMS).default(MECHANISMS[0]));
}

/** Undefined leaves it to the authorities that Node trusts. */
export function trustedCertificates({ caFile }: SecurityOptions): string | undefined {
  if (caFile === undefined) return undefined;
  const pem = readText(caFile);
  if (!pem.includes('-----BEGIN CERTIFICATE-----')) throw new Error(`${caFile} holds no PEM certificate.`);
  return pem;
}

export function kafkaSecurity(options: SecurityOptions): Pick<ConnectionOptions, 'tls' | 'sasl'> {
  const { tls, caFile, certFile, keyFile, user, passwordFile, mechanism = MECHANISMS[0] } = options;
  if ((certFile === undefined) !== (keyFile === undefined)) throw new Error('--cert-file and --key-file go together.');
  if (user === undefined && passwordFile !== undefined) throw new Error('--password-file needs --user.');
  const identity = certFile && keyFile ? { cert: readText(certFile), key: readText(keyFile) } : {};
  return {
    tls: tls || caFile || certFile ? { ca: trustedCertificates(options), ...identity } : undefined,
    sasl: user === undefined ? undefined : { mechanism, username: user, password: passwordOf(options) },
  };
}

function passwordOf({ passwordFile }: SecurityOptions): string {
  const password =
    passwordFile === undefined ? process.env.TIDEMARK_PASSWORD : readText(passwordFile).replace(/[\r\n]+$/, '');
  if (!password) throw new Error('--user needs a password: give --password-file, or set TIDEMARK_PASSWORD.');
  return password;
}
