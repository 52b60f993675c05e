import type { KeyPair } from '../../broker/security/certificates/issue.ts';
import type { Files } from '../kube/secret.ts';
import { type Authority, signerOf, trustOf } from './authority.ts';
import { daysLeft, isSignedBy, issuer, keyPairFiles, keyPairIn } from './key-pair.ts';

const BROKER = { validDays: 90, renewAtDaysLeft: 30 };
/** Longer, because most clients read their certificate only as they start. */
const CLIENT = { validDays: 360, renewAtDaysLeft: 180 };
const MAX_FORMER_HOSTS = 200;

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

/** The certificate in `present`, unless it is due. */
export async function clientCertificate(authority: Authority, subject: string, present: Files): Promise<KeyPair> {
  const signer = signerOf(authority);
  return (
    soundPair(present, signer, CLIENT.renewAtDaysLeft) ??
    (await issuer()).issueCertificate(signer, { subject, usage: 'client', validDays: CLIENT.validDays })
  );
}

function soundPair(files: Files, signer: KeyPair, renewAtDaysLeft: number): KeyPair | undefined {
  const pair = keyPairIn(files);
  return pair && isSignedBy(pair, signer) && daysLeft(pair) > renewAtDaysLeft ? pair : undefined;
}
