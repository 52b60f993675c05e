// The operator's client, over HTTP/2 as the API server speaks it.
import { once } from 'node:events';
import { createSecureServer, type Http2ServerResponse, type Http2Session } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { KubeConfig } from '@kubernetes/client-node';
import { expect, onTestFinished, test } from 'vitest';
import { KubeApi } from '../../../kube/api.ts';
import { reuseConnections } from '../../../kube/connections.ts';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';

const WATCH = { kind: 'Pod', namespace: 'shop', labelSelector: '', resourceVersion: '7', timeoutSeconds: 60 } as const;

async function serve(answer: (query: URLSearchParams, response: Http2ServerResponse) => unknown) {
  const authority = await createAuthority('kubernetes');
  const pair = await issueCertificate(authority, { subject: 'CN=api', usage: 'server', hosts: ['127.0.0.1'] });
  const server = createSecureServer(pair, ({ url }, response) =>
    answer(new URL(url, 'http://x').searchParams, response),
  );
  const sessions: Http2Session[] = [];
  server.on('session', (session) => sessions.push(session));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const session of sessions) session.destroy();
  });
  const config = new KubeConfig();
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  config.loadFromClusterAndUser({ name: 'c', server: url, caData: btoa(authority.cert) }, { name: 'u', token: 't' });
  reuseConnections(config);
  return { api: new KubeApi(config), sessions };
}

test('a list is trimmed page by page, and starts again if its token expires', async () => {
  const steps: string[] = [];
  const pages = [
    { items: ['old'], metadata: { continue: 'a' } },
    undefined,
    { items: ['one'], metadata: { continue: 'b' } },
    { items: [], metadata: { continue: 'c' } },
    { items: ['two'], metadata: { resourceVersion: '9' } },
  ];
  const { api } = await serve((query, response) => {
    steps.push(`${query.get('limit')} from ${query.get('continue')}`);
    const page = pages.shift();
    response.writeHead(page ? 200 : 410).end(JSON.stringify(page ?? { message: 'too old' }));
  });
  const list = await api.list('Pod', 'shop', '', { trim: (item) => steps.push(item) });
  expect(list).toEqual({ items: ['one', 'two'], metadata: { resourceVersion: '9' } });
  expect(steps).toEqual([
    '500 from null',
    'old',
    '500 from a',
    '500 from null',
    'one',
    '500 from b',
    '500 from c',
    'two',
  ]);
  await expect(api.list('Pod')).rejects.toThrow('too old');
});

test('a watch asks for bookmarks, and its events may be cut anywhere', async () => {
  const events = [{ type: 'ADDED', object: { note: 'Grüße \u2028 🌊' } }, { type: 'BOOKMARK' }];
  const { api } = await serve(async (query, response) => {
    const body = [...events, Object.fromEntries(query)].map((event) => `${JSON.stringify(event)}\n`).join('');
    for (const byte of Buffer.from(`${body}{"type"`))
      await new Promise((done) => response.write(Buffer.of(byte), done));
    response.end();
  });
  const read: object[] = [];
  const reading = async () => {
    for await (const event of await api.watch({ ...WATCH, signal: new AbortController().signal })) read.push(event);
  };
  await expect(reading()).rejects.toThrow('in the middle of an event');
  expect(read).toMatchObject([...events, { allowWatchBookmarks: 'true', resourceVersion: '7', timeoutSeconds: '60' }]);
});

test('after a call has timed out, the next takes a new connection, and a watch on the old one goes on', async () => {
  const responses: Http2ServerResponse[] = [];
  const { api, sessions } = await serve((query, response) => {
    responses.push(response);
    if (query.has('watch')) response.write('1\n');
    else if (query.has('limit')) response.end('{"items": []}');
  });
  const events = (await api.watch({ ...WATCH, signal: new AbortController().signal }))[Symbol.asyncIterator]();
  await expect(api.get('Lease', { namespace: 'shop', name: 'lease' })).rejects.toMatchObject({ name: 'TimeoutError' });
  const before = sessions.length;
  await api.list('Pod');
  expect(sessions).toHaveLength(before + 1);
  responses[0].end('2\n');
  expect([(await events.next()).value, (await events.next()).value]).toEqual([1, 2]);
});

test.each([
  ['Too many requests, please try again later.', 1],
  ['storage is (re)initializing', 2],
])('after a 429 that says "%s", %i of two calls are sent', async (message, sent) => {
  let calls = 0;
  const { api } = await serve((_, response) => {
    calls++;
    response.writeHead(429, { 'retry-after': '60' }).end(JSON.stringify({ message }));
  });
  for (const kind of ['Topic', 'Pod'] as const) await expect(api.list(kind)).rejects.toMatchObject({ status: 429 });
  expect(calls).toBe(sent);
});
