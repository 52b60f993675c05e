import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { AdminClient } from '../../../admin-api/client.ts';
import { ApiVersions } from '../../../broker/protocol/messages/api-versions.ts';
import { DescribeConfigs } from '../../../broker/protocol/messages/describe-configs.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { SaslHandshake } from '../../../broker/protocol/messages/sasl.ts';
import { AlterUserScramCredentials } from '../../../broker/protocol/messages/scram-credentials.ts';
import type { Finding } from '../../../cli/doctor/finding.ts';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';
import { spawnTidemark } from '../../support/command-line.ts';
import { eventually } from '../../support/eventually.ts';
import { finished } from '../../support/finished.ts';
import { ask, ConnectionClosed, WireClient } from '../../support/wire-client.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { errorsIn } from './guarded-apis.ts';
import { type Attempt, logIn, PASSWORD } from './logins.ts';
import { mountSecret, SecuredBroker, serverPair } from './secured-broker.ts';

const MECHANISMS = ['SCRAM-SHA-256', 'SCRAM-SHA-512', 'PLAIN'];
const acls = [{ resourceType: 'Topic', resourceName: 't', operation: 'Read' } as const];
let broker: SecuredBroker;

beforeAll(async () => {
  broker = await SecuredBroker.start({ 'ssl.client.known.users.only': true, 'max.acls': 20 });
  await WireTopic.create([broker.ports.PLAINTEXT], 't');
  await broker.access.putUser('ann', { password: PASSWORD, acls });
});

afterAll(() => broker?.stop());

async function open(listener: 'SSL' | 'SASL_SSL' = 'SASL_SSL', options = {}) {
  const client = await WireClient.connectTls(broker.ports[listener], { ca: broker.authority.cert, ...options });
  onTestFinished(() => client.close());
  return client;
}

async function loggedIn(attempt: Attempt) {
  const client = await open();
  expect(await logIn(client, attempt)).toMatchObject({ errorCode: 0 });
  return client;
}

const describe = async (client: WireClient) => errorsIn(await client.send(Metadata, { topics: [{ name: 't' }] }));

async function doctorsErrors(): Promise<string[]> {
  const access = [
    '--url',
    `http://127.0.0.1:${broker.ports.ADMIN}`,
    '--token-file',
    join(broker.directory, 'logs/admin.token'),
  ];
  const { stdout } = await finished(spawnTidemark(['doctor', '-o', 'json', ...access]), { mayFail: true });
  return (JSON.parse(stdout).findings as Finding[]).flatMap(({ severity, cause }) =>
    severity === 'error' ? cause : [],
  );
}

test.each(MECHANISMS)('%s logs in after either handshake, and a wrong password does not', async (mechanism) => {
  for (const handshakeVersion of [0, 1]) {
    expect(await describe(await loggedIn({ name: 'ann', mechanism, handshakeVersion }))).toEqual([]);
  }
  const wrong = { name: 'ann', mechanism, password: 'wrong' };
  const client = await open();
  const { errorCode, errorMessage } = (await logIn(client, wrong)) as { errorCode: number; errorMessage: string };
  expect(errorCode).toBe(58);
  await client.closed;
  expect(await logIn(await open(), { name: 'unknown', mechanism })).toMatchObject({ errorCode, errorMessage });
  await expect(logIn(await open(), { ...wrong, handshakeVersion: 0 })).rejects.toThrow(ConnectionClosed);
});

test('before a login, only a few small requests of the login are served', async () => {
  const inClear = await WireClient.connect(broker.ports.SASL_PLAINTEXT);
  expect(await logIn(inClear, { name: 'ann', mechanism: 'PLAIN' })).toEqual({ errorCode: 33 });
  await inClear.closed;

  await expect(describe(await open())).rejects.toThrow(ConnectionClosed);
  const halfway = await open();
  await halfway.send(SaslHandshake, { mechanism: 'PLAIN' });
  await expect(describe(halfway)).rejects.toThrow(ConnectionClosed);
  await expect((await open()).send(SaslHandshake, { mechanism: 'x'.repeat(17_000) })).rejects.toThrow(ConnectionClosed);
  const chatty = await open();
  for (let count = 0; count < 8; count++) await chatty.send(ApiVersions, {}, 0);
  await expect(chatty.send(ApiVersions, {}, 0)).rejects.toThrow(ConnectionClosed);
  expect(await (await loggedIn({ name: 'ann' })).send(SaslHandshake, { mechanism: 'PLAIN' })).toMatchObject({
    errorCode: 34,
  });
});

test('a client that neither shakes hands nor logs in is closed', async () => {
  const hasty = await SecuredBroker.start({ 'connection.authentication.timeout.ms': 200 });
  onTestFinished(() => hasty.stop());
  const silent = await Promise.all(
    [hasty.ports.SASL_PLAINTEXT, hasty.ports.SSL, hasty.ports.ADMIN].map((port) => WireClient.connect(port)),
  );
  silent[1]?.write(Buffer.from([0x16, 3]));
  await expect(Promise.all(silent.map(({ closed }) => closed))).resolves.toHaveLength(3);
});

test("a certificate's subject is its user, until that is deleted", async () => {
  const request = { subject: 'O=Shop\\, Inc,CN=till', usage: 'client' } as const;
  const name = 'CN=till,O=Shop\\, Inc';
  const pair = await issueCertificate(broker.authority, request);
  const isTurnedAway = (options: object) => expect(open('SSL', options).then(describe)).rejects.toThrow();
  await isTurnedAway(pair);
  await broker.access.putUser(name, { acls });
  const client = await open('SSL', pair);
  expect(await describe(client)).toEqual([]);
  await isTurnedAway({});
  await isTurnedAway(await issueCertificate(await createAuthority('test'), request));
  await isTurnedAway(await issueCertificate(broker.authority, { ...request, validDays: -0.01 }));
  await broker.access.deleteUser(name);
  await client.closed;
  await isTurnedAway(pair);
});

test('a renewed certificate works beside the one before it, and a replacement ends both', async () => {
  const issue = (serialNumber: string) =>
    issueCertificate(broker.authority, { subject: 'CN=kiosk', usage: 'client', serialNumber });
  const [first, renewed, replacement] = await Promise.all(
    ['F1000000000000AA01', 'F1000000000000AA02', '01000000000000BB01'].map(issue),
  );
  await broker.access.putUser('CN=kiosk', { acls, certificateSeries: 'F1000000000000AA' });
  const clients = [await open('SSL', first), await open('SSL', renewed)];
  await broker.access.putUser('CN=kiosk', { quotas: { producerByteRate: 5000 } });
  for (const client of clients) expect(await describe(client)).toEqual([]);
  await expect(open('SSL', replacement).then(describe)).rejects.toThrow();

  await broker.access.putUser('CN=kiosk', { certificateSeries: '01000000000000BB' });
  await Promise.all(clients.map(({ closed }) => closed));
  for (const pair of [first, renewed]) await expect(open('SSL', pair).then(describe)).rejects.toThrow();
  expect(await describe(await open('SSL', replacement))).toEqual([]);
  await eventually(() => expect(broker.output).toContain('the certificate was replaced'));
  await broker.access.putUser('CN=kiosk', { certificateSeries: null });
  expect(await describe(await open('SSL', first))).toEqual([]);
  await broker.access.deleteUser('CN=kiosk');
});

test('under a new cluster secret, a managed user is let in only once it is declared again', async () => {
  const pair = await issueCertificate(broker.authority, { subject: 'CN=eve', usage: 'client' });
  await broker.access.putUser('eve', { password: PASSWORD, managed: true });
  await broker.access.putUser('CN=eve', { acls, managed: true });
  await ask(broker.ports.PLAINTEXT, AlterUserScramCredentials, { deletions: [{ name: 'eve', mechanism: 2 }] });
  await loggedIn({ name: 'eve' });

  rmSync(join(broker.directory, 'logs/cluster.secret'));
  await broker.restart();
  expect(await broker.access.user('eve')).toMatchObject({ managed: true, suspended: true });
  // Closed, and not refused: clients give up for good on a failed login.
  await expect(logIn(await open(), { name: 'eve' })).rejects.toThrow(ConnectionClosed);
  await expect(logIn(await open(), { name: 'eve', mechanism: 'PLAIN' })).rejects.toThrow(ConnectionClosed);
  await expect(open('SSL', pair).then(describe)).rejects.toThrow();
  await loggedIn({ name: 'ann' });
  expect(await doctorsErrors()).toEqual(['2 users cannot log in: CN=eve and eve']);

  for (const name of ['eve', 'CN=eve']) await broker.access.putUser(name, { managed: true });
  expect(await doctorsErrors()).toEqual([]);
  await loggedIn({ name: 'eve' });
  expect(await describe(await open('SSL', pair))).toEqual([]);
  for (const name of ['eve', 'CN=eve']) await broker.access.deleteUser(name);
});

test('a new password keeps connections, and deleting a credential or its user closes them', async () => {
  await broker.access.putUser('bob', { password: PASSWORD, acls });
  const by256 = await loggedIn({ name: 'bob' });
  const by512 = await loggedIn({ name: 'bob', mechanism: 'SCRAM-SHA-512' });
  const other = await loggedIn({ name: 'ann' });
  await broker.access.putUser('bob', { password: 'another', acls });
  expect(await describe(by256)).toEqual([]);
  expect(await logIn(await open(), { name: 'bob' })).toMatchObject({ errorCode: 58 });

  await ask(broker.ports.PLAINTEXT, AlterUserScramCredentials, { deletions: [{ name: 'bob', mechanism: 1 }] });
  await by256.closed;
  expect(await describe(by512)).toEqual([]);
  await broker.access.deleteUser('bob');
  await by512.closed;
  expect(await describe(other)).toEqual([]);
  expect(await broker.access.user('bob')).toBeUndefined();
  expect(await broker.access.putUser('bob', {})).toEqual({ name: 'bob', mechanisms: [], acls: [], quotas: {} });
});

test('declaring a user again writes nothing, and a refusal changes nothing', async () => {
  const name = 'a/b ../%ü';
  const user = { password: PASSWORD, acls, quotas: { producerByteRate: 5000 } };
  const before = broker.storedMetadata;
  const info = await broker.access.putUser(name, user);
  expect(info).toMatchObject({ name, mechanisms: MECHANISMS.slice(0, 2), acls, quotas: user.quotas });
  const stored = broker.storedMetadata;
  expect(stored).not.toBe(before);
  expect(await broker.access.putUser(name, user)).toEqual(info);
  expect(await broker.access.putUser(name, { ...user, password: undefined })).toEqual(info);
  const many = Array.from({ length: 21 }, (_, n) => ({ ...acls[0], resourceName: `t${n}` }) as (typeof acls)[0]);
  await expect(broker.access.putUser(name, { password: 'new', acls: many })).rejects.toThrow('max.acls, which is 20');
  await expect(broker.access.putUser(name, { password: `${PASSWORD}\0` })).rejects.toThrow(
    /^password: must not hold a NUL character$/,
  );
  await expect(broker.access.putUser('*', user)).rejects.toThrow('no user can have that name');
  expect(broker.storedMetadata).toBe(stored);
  expect(await broker.access.users()).toContainEqual(info);
});

test('the admin port serves probes in clear, and /v1 only over TLS', async () => {
  const get = (path: string) =>
    fetch(`http://127.0.0.1:${broker.ports.ADMIN}${path}`, { headers: { authorization: `Bearer ${broker.token}` } });
  for (const path of ['/healthz', '/readyz', '/metrics']) expect((await get(path)).status).toBe(200);
  for (const path of ['/v1/users', '/v1/cluster', '/%761/users']) {
    expect(await (await get(path)).json()).toMatchObject({ error: { code: 'TLS_REQUIRED' } });
  }
  const url = `https://127.0.0.1:${broker.ports.ADMIN}`;
  const stranger = new AdminClient({ url, token: 'not the token', ca: broker.authority.cert });
  onTestFinished(() => stranger.close());
  await expect(stranger.users()).rejects.toMatchObject({ code: 'UNAUTHORIZED' });
});

test('a swapped certificate is served with no restart, and half a swap is not', async () => {
  async function served(port: number) {
    const socket = connectTls({ host: '127.0.0.1', port, ca: broker.authority.cert });
    await once(socket, 'secureConnect');
    const name = socket.getPeerCertificate().subject.CN;
    socket.destroy();
    return name;
  }
  const client = await loggedIn({ name: 'ann' });
  const renewed = await serverPair(broker.authority, 'CN=renewed');
  mountSecret(broker.secretFolder, { ...renewed, key: broker.authority.key }, broker.authority.cert);
  await eventually(() => /tls.key is not the key of.*keeping the old certificate/.test(broker.output));
  expect(await served(broker.ports.SASL_SSL)).toBe('broker');
  mountSecret(broker.secretFolder, renewed, broker.authority.cert);
  await eventually(async () => (await served(broker.ports.SASL_SSL)) === 'renewed');
  expect(await served(broker.ports.ADMIN)).toBe('renewed');
  expect(await describe(client)).toEqual([]);
});

test("users outlive a restart, an unknown one's salt does too, and no secret is shown or stored", async () => {
  const challenges = async () => {
    const answers = [await logIn(await open(), { name: 'ann' }), await logIn(await open(), { name: PASSWORD })];
    return answers as { salt: string; iterations: string }[];
  };
  const before = (await challenges()).map(({ salt, iterations }) => ({ salt, iterations }));
  for (const { salt, iterations } of before) expect(`${atob(salt)} ${iterations}`).toMatch(/^[\da-z]{20,26} 4096$/);
  await broker.restart();
  expect(await challenges()).toMatchObject([
    { ...before[0], errorCode: 0 },
    { ...before[1], errorCode: 58 },
  ]);

  const resources = [{ resourceType: 4, resourceName: '0', configurationKeys: null }];
  const settings = JSON.stringify(await ask(broker.ports.PLAINTEXT, DescribeConfigs, { resources }));
  const metrics = await (await fetch(`http://127.0.0.1:${broker.ports.ADMIN}/metrics`)).text();
  expect(settings).toContain('listener.name.sasl_ssl.sasl.enabled.mechanisms');
  expect(broker.output).toContain('authentication failed');
  for (const secret of [PASSWORD, broker.token, 'PRIVATE KEY', 'storedKey']) {
    expect(broker.output + settings + metrics).not.toContain(secret);
  }
  expect(broker.storedMetadata).not.toContain('correct horse');
});
