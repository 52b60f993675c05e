import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_WAITING_LOGINS, PlainLogins } from '../../../broker/security/sasl/plain-logins.ts';
import { ScramExchange } from '../../../broker/security/sasl/scram-exchange.ts';
import { credentialOf, decoyCredential, saltPassword } from '../../../broker/security/sasl/scram-keys.ts';
import { CertificateIdentity, PasswordIdentity } from '../../../broker/security/user-identities.ts';
import { damage } from '../../support/arbitrary-messages.ts';

// The example of RFC 7677.
const MECHANISM = 'SCRAM-SHA-256';
const SALT = Buffer.from('W22ZaJ0SNY7soEsUEjb6gQ==', 'base64');
const SERVER_NONCE = '%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0';
const FIRST = Buffer.from('n,,n=user,r=rOprNGfwEbeRWgbNEkqO');
const LAST = Buffer.from(`c=biws,r=rOprNGfwEbeRWgbNEkqO${SERVER_NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`);
const credential = credentialOf(MECHANISM, await saltPassword(MECHANISM, 'pencil', SALT, 4096), SALT, 4096);

function opened(serverNonce = SERVER_NONCE, find = () => credential, first: Buffer = FIRST) {
  const exchange = new ScramExchange(MECHANISM, find, serverNonce);
  exchange.step(first);
  return exchange;
}

test("SCRAM gives the RFC's answer, and takes no replay", () => {
  const reply = Buffer.from('v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=');
  expect(opened().step(LAST)).toEqual({ kind: 'proven', identity: new PasswordIdentity('user', MECHANISM), reply });
  expect(opened('another').step(LAST).kind).toBe('failed');
});

test('a credential that is deleted in the middle of a login proves nothing', () => {
  const found = [credential, decoyCredential(MECHANISM, 'user', 'secret')];
  expect(opened(SERVER_NONCE, () => found.shift() ?? credential).step(LAST).kind).toBe('failed');
});

test('a damaged first message neither throws nor logs in', () => {
  const property = fc.property(damage, damage, (first, last) => {
    fc.pre(!first(FIRST).equals(FIRST));
    expect(opened(SERVER_NONCE, undefined, first(FIRST)).step(last(LAST)).kind).not.toBe('proven');
  });
  fc.assert(property, { numRuns: 500 });
});

test('nobody may act as another user, and PLAIN logins wait in a bounded queue', async () => {
  const cheap = credentialOf(MECHANISM, await saltPassword(MECHANISM, 'pencil', SALT, 1), SALT, 1);
  const logins = new PlainLogins((name, mechanism) =>
    mechanism === MECHANISM ? cheap : { ...decoyCredential(mechanism, name, 'secret'), iterations: 1 },
  );
  const step = async (text: string) => (await logins.step(Buffer.from(text))).kind;
  expect(await step('admin\0user\0pencil')).toBe('failed');
  expect(new ScramExchange(MECHANISM, () => cheap, 'n').step(Buffer.from('n,a=admin,n=user,r=x')).kind).toBe('failed');
  const kinds = await Promise.all(Array.from({ length: MAX_WAITING_LOGINS + 1 }, () => step('\0user\0pencil')));
  expect([new Set(kinds.slice(0, -1)), kinds.at(-1)]).toEqual([new Set(['proven']), 'busy']);
  expect(await step('user\0user\0pencil')).toBe('proven');
});

test('an identity ends with its user, even if another takes the name in the same commit', () => {
  const users = (createdIn: number) =>
    new Map([['ann', { name: 'ann', createdIn, declared: true, scram: { [MECHANISM]: credential } }]]);
  const byPassword = new PasswordIdentity('ann', MECHANISM);
  expect([users(1), users(1), users(2)].map((each) => byPassword.holdsIn(each))).toEqual([true, true, false]);
  const byCertificate = new CertificateIdentity('ann');
  expect([new Map(), users(1), new Map()].map((each) => byCertificate.holdsIn(each))).toEqual([true, true, false]);
});
