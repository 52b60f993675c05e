import { randomBytes } from 'node:crypto';
import { seriesOf } from '../../broker/metadata/certificate-series.ts';
import type { Files } from '../../kube/secret.ts';
import { type Authority, signerOf, trustOf } from './authority.ts';
import type { KeyPair } from './issue.ts';
import { daysLeft, daysOld, isSignedBy, issuer, keyPairFiles, keyPairIn, serialNumberOf } from './key-pair.ts';

const BROKER = { validDays: 90, renewAtDaysLeft: 30 };
/** Longer, because most clients read their certificate only as they start. */
const CLIENT = { validDays: 360, renewAtDaysLeft: 180 };
const MAX_FORMER_HOSTS = 200;
/** Of a client's certificate. Those of release 0.1.0 have 32. */
const SERIAL_DIGITS = 36;

/** The files that brokers mount: `present` again, unless its certificate is due or lacks one of `hosts`. */
export async function brokerFiles(authority: Authority, hosts: readonly string[], present: Files): Promise<Files> {
  const signer = signerOf(authority);
  const named = present.hosts?.split('\n') ?? [];
  const files = (pair: KeyPair, names: readonly string[]): Files => ({
    ...keyPairFiles(pair),
    'ca.crt': trustOf(authority),
    hosts: names.join('\n'),
  });
  const lacksHost = hosts.some((host) => !named.includes(host));
  const sound = soundPair(present, signer, BROKER.renewAtDaysLeft);
  if (sound !== undefined && !lacksHost) return files(sound, named);

  // A broker advertises its former address until it is restarted. So a name goes only at a renewal that adds none.
  const former = lacksHost ? named.filter((host) => !hosts.includes(host)).slice(0, MAX_FORMER_HOSTS) : [];
  const names = [...hosts, ...former];
  const request = {
    subject: 'CN=Tidemark broker',
    usage: 'server',
    hosts: names,
    validDays: BROKER.validDays,
  } as const;
  return files(await (await issuer()).issueCertificate(signer, request), names);
}

/** The certificate in `present`, unless it is due. A renewal continues its series, and with none to renew a new one begins. */
export async function clientCertificate(authority: Authority, subject: string, present: Files): Promise<KeyPair> {
  const signer = signerOf(authority);
  const sound = soundPair(present, signer, CLIENT.renewAtDaysLeft);
  if (sound !== undefined) return sound;
  const due = keyPairIn(present);
  // A leading zero would be dropped.
  const series = seriesOf(due ? serialNumberOf(due) : `1${randomBytes(8).toString('hex')}`);
  const serialNumber = series + randomBytes((SERIAL_DIGITS - series.length) / 2).toString('hex');
  const request = { subject, usage: 'client', validDays: CLIENT.validDays, serialNumber } as const;
  return (await issuer()).issueCertificate(signer, request);
}

/**
 * The series to bind a User to. A renewal by release 0.1.0 continued none, and clients may still hold the certificate
 * before it. So one of those binds nobody, until it is renewed or replaced in its turn.
 */
export function boundSeries(certificate: KeyPair, secretDaysOld: number): string | null {
  const serialNumber = serialNumberOf(certificate);
  // A Secret that is younger than its certificate comes from a backup, and no longer tells.
  const isRenewal = Math.abs(secretDaysOld - daysOld(certificate)) > 1;
  return isRenewal && serialNumber.length < SERIAL_DIGITS ? null : seriesOf(serialNumber);
}

function soundPair(files: Files, signer: KeyPair, renewAtDaysLeft: number): KeyPair | undefined {
  const pair = keyPairIn(files);
  return pair && isSignedBy(pair, signer) && daysLeft(pair) > renewAtDaysLeft ? pair : undefined;
}
