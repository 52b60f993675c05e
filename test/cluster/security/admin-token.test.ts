import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { AdminClient } from '../../../admin-api/client.ts';
import { createAuthority } from '../../../operator/certificates/issue.ts';
import { spawnTidemark } from '../../support/command-line.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { finished } from '../../support/finished.ts';
import { serverPair } from './secured-broker.ts';

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1 });
});

afterAll(() => cluster?.stop());

async function urlOf(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Passes connections on to a port, and keeps every byte that goes either way. */
async function recorded(url: string) {
  let bytes = '';
  const server = createServer((near) => {
    const far = connect(Number(new URL(url).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      from.on('error', () => to.destroy()).pipe(to);
      from.on('data', (chunk) => {
        bytes += chunk.toString('latin1');
      });
    }
  });
  return { url: await urlOf(server), bytes: () => bytes };
}

function tidemark(words: string, url: string, env: object = {}) {
  const child = spawnTidemark(`${words} --url ${url}`, { env: { TIDEMARK_TOKEN: cluster.token, ...env } });
  return finished(child, { mayFail: true });
}

test('with no certificate anywhere, neither the token nor a request can be read on the way to a broker', async () => {
  const way = await recorded(cluster.adminUrl(0));
  expect(await tidemark('topics create payroll', way.url)).toMatchObject({ status: 0 });
  const admin = new AdminClient({ url: way.url, token: cluster.token });
  onTestFinished(() => admin.close());
  await admin.putUser('ann', { password: 'correct horse' });
  expect(await admin.topics()).toMatchObject([{ name: 'payroll' }]);
  expect(way.bytes().length).toBeGreaterThan(1000);
  for (const text of [cluster.token, 'correct horse', 'payroll']) expect(way.bytes()).not.toContain(text);
});

test('a wrong token is named as the cause, and is not sent either', async () => {
  const way = await recorded(cluster.adminUrl(0));
  const { stderr } = await tidemark('status', way.url, { TIDEMARK_TOKEN: 'of another cluster' });
  expect(stderr).toContain('The brokers refuse the admin token.');
  expect(way.bytes()).not.toContain('of another cluster');
});

test('a server that speaks only plain HTTP does not get the token', async () => {
  const way = await recorded(await urlOf(createHttpServer((_, response) => response.end('{}'))));
  expect((await tidemark('topics list', way.url)).stderr).toMatch(/only plain HTTP.*the token was not sent/);
  expect(way.bytes()).not.toContain(cluster.token);
});

test('a certificate is no proof of the token, even one that the machine trusts', async () => {
  const authority = await createAuthority('public');
  const file = join(cluster.directory, 'public.crt');
  writeFileSync(file, authority.cert);
  const requests: unknown[] = [];
  const server = createHttpsServer(await serverPair(authority), ({ headers }, response) => {
    requests.push(headers);
    response.end('{}');
  });
  const env = { NODE_EXTRA_CA_CERTS: file, NODE_TLS_REJECT_UNAUTHORIZED: '0' };
  expect((await tidemark('topics list', await urlOf(server), env)).stderr).toContain('an https address');
  expect(requests).toEqual([]);
});

test('a broker that speaks only plain HTTP is asked through the tunnel alone', async () => {
  const direct = await recorded(await urlOf(createHttpServer()));
  const openTunnel = async () => ({ url: cluster.adminUrl(0) });
  const admin = new AdminClient({ url: direct.url, token: cluster.token, openTunnel });
  onTestFinished(() => admin.close());
  const [created, info] = await Promise.all([admin.createTopic({ name: 'tunnelled' }), admin.cluster()]);
  expect([created.name, info.servedBy.id]).toEqual(['tunnelled', 0]);
  expect(direct.bytes()).not.toContain(cluster.token);
});

test('a broker that is started with a next token takes both, by TLS and as bearer, and no third', async () => {
  const next = 'the next admin token';
  const holdsNext = async (token: string) => {
    const admin = new AdminClient({ url: cluster.adminUrl(0), token });
    onTestFinished(() => admin.close());
    const [report] = (await admin.survey()).brokers;
    return report.answered && report.holdsNextSecret;
  };
  const statusWith = async (token: string) =>
    (await fetch(`${cluster.adminUrl(0)}/v1/cluster`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await holdsNext(cluster.token)).toBe(false);
  expect(await statusWith(next)).toBe(401);

  writeFileSync(join(cluster.directory, 'admin.token.next'), `\ufeff${next}\r\n`);
  await cluster.kill(0, 'SIGTERM');
  await cluster.restart(0);
  await cluster.untilHealthy();
  expect([await holdsNext(cluster.token), await holdsNext(next)]).toEqual([true, true]);
  expect(await Promise.all([cluster.token, next, 'a third'].map(statusWith))).toEqual([200, 200, 401]);
  await expect(holdsNext('a third')).rejects.toThrow('it has another admin token');
});
