import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type TLSSocket } from 'node:tls';
import { describe, expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../../broker/host/clock.ts';
import type { Link, Tls } from '../../../broker/host/network.ts';
import { systemRandom } from '../../../broker/host/random.ts';
import { adoptOnread } from '../../../broker/net/socket-handle.ts';
import { connectTls } from '../../../broker/net/tls-sockets.ts';
import { shakeHands } from '../../../broker/peer/handshake.ts';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';
import { KIB, MIB, randomFile, record, testNetwork, until } from './loopback.ts';

const authority = await createAuthority('test');

async function tlsFrom(issuer = authority, usage: 'server' | 'client' = 'server'): Promise<Tls> {
  const keys = { ...(await issueCertificate(issuer, { subject: 'CN=x', usage })), ca: authority.cert, expiresAtMs: 0 };
  return { keys: () => keys, clientAuth: 'none', handshakeTimeoutMs: 60_000, onFailed: () => {} };
}

async function serve(tls: Tls, portable = false) {
  const network = testNetwork({ portable, maxBufferedBytes: 300 * KIB });
  const accepted: Link[] = [];
  const listener = await network.listen({ host: '127.0.0.1', port: 0 }, (link) => accepted.push(link), tls);
  onTestFinished(() => {
    listener.close();
    for (const link of accepted) link.abort('the test is over');
  });
  async function pair() {
    const count = accepted.length;
    const dialled = await network.dial(listener.address, 20_000, tls);
    onTestFinished(() => dialled.abort('the test is over'));
    await until(() => accepted.length > count);
    return [dialled, accepted[count] as Link] as const;
  }
  return { network, listener, pair, accepted };
}

describe.each([false, true])('TLS (portable: %s)', (portable) => {
  it('carries buffers and files both ways, to readers that pause, up to the end', async () => {
    const { pair } = await serve(await tlsFrom(), portable);
    const { content, slice } = randomFile(2 * MIB);
    const sizes = [0, 1, 16 * KIB - 4, 16 * KIB, 3, 64 * KIB + 1, MIB, 5, 200 * KIB, 100, 2 * MIB - 20];
    const pairs = [await pair(), (await pair()).toReversed() as [Link, Link]];
    const seen = pairs.map(([from, to]) => {
      for (const [n, size] of sizes.entries()) from.send([n % 2 ? slice(n, size) : content.subarray(n, n + size)]);
      from.end();
      return record(to, () => {
        to.pause();
        setImmediate(() => to.resume());
      });
    });
    await until(() => seen.every(({ closes }) => closes.length > 0));
    for (const { frames } of seen) {
      expect(sizes.map((size, n) => frames[n]?.equals(content.subarray(n, n + size)))).toEqual(sizes.map(() => true));
    }
  });
});

it('reads TLS into our own buffer on this release of Node', async () => {
  const keys = (await tlsFrom()).keys();
  const [buffer, sent] = [Buffer.alloc(64), randomBytes(64)];
  const server = createServer(keys).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  connectTls({ host: '127.0.0.1', port: (server.address() as { port: number }).port }, keys)
    .end(sent)
    .resume();
  await new Promise((resolve) => {
    server.once('secureConnection', (socket: TLSSocket) => {
      const callback = () => Boolean(resolve(socket.end()));
      if (adoptOnread(socket, { buffer: () => buffer, callback }) === undefined) resolve(socket.destroy());
    });
  });
  expect(buffer).toEqual(sent);
});

it("refuses a certificate of another authority, and a client's, and tells that from a closed port", async () => {
  const own = await tlsFrom();
  for (const theirs of [await tlsFrom(await createAuthority('other')), await tlsFrom(authority, 'client')]) {
    const { network, listener } = await serve(theirs);
    const dial = () => network.dial(listener.address, 20_000, own);
    await expect(dial()).rejects.toMatchObject({ refused: false, message: expect.stringMatching(/VERIFY|PURPOSE/) });
    listener.close();
    await expect(dial()).rejects.toMatchObject({ refused: true });
  }
});

it('lets in a client with no certificate where one is only requested, but not one with a bad one', async () => {
  const failures: string[] = [];
  const onFailed = (_: string, reason: string) => failures.push(reason);
  const { listener, accepted } = await serve({ ...(await tlsFrom()), clientAuth: 'requested', onFailed });
  const request = { subject: 'O=Shop,CN=till', usage: 'client' } as const;
  const pairs = [
    {},
    await issueCertificate(authority, request),
    await issueCertificate(await createAuthority('other'), request),
  ];
  for (const [n, pair] of pairs.entries()) {
    const socket = connect({ ...listener.address, ...pair, ca: authority.cert, checkServerIdentity: () => undefined });
    onTestFinished(() => void socket.destroy());
    socket.on('error', () => {});
    await until(() => accepted.length + failures.length > n);
  }
  expect(accepted.map(({ tls }) => tls?.subject)).toEqual([undefined, 'CN=till,O=Shop']);
  expect(failures).toEqual([expect.stringContaining('UNABLE_TO')]);
});

it("does not let the holder of a good certificate relay two brokers' handshake", async () => {
  const { pair } = await serve(await tlsFrom());
  const host = { clock: systemClock, random: systemRandom };
  const own = { host, self: { brokerId: 0, incarnation: 'a' }, secrets: ['shared'], timeoutMs: 60_000 };
  const outcome = (link: Link, purpose?: 'call') =>
    new Promise((resolve) => shakeHands(link, own, purpose, { onProven: () => resolve('proven'), onFailed: resolve }));
  const [dialler, acceptor] = await pair();
  expect(await Promise.all([outcome(dialler, 'call'), outcome(acceptor)])).toEqual(['proven', 'proven']);

  const [[first, relayIn], [relayOut, last]] = [await pair(), await pair()];
  record(relayIn, (frame) => relayOut.send([Buffer.from(frame)]));
  record(relayOut, (frame) => relayIn.send([Buffer.from(frame)]));
  void outcome(first, 'call');
  expect(await outcome(last)).toBe('the peer does not know the cluster secret');
});

it.each(['TLSv1.2', 'TLSv1.3'] as const)(
  'lets no earlier %s session stand in for a certificate',
  async (maxVersion) => {
    const failures: string[] = [];
    const onFailed = (_: string, reason: string) => failures.push(reason);
    const { listener, accepted } = await serve({ ...(await tlsFrom()), clientAuth: 'required', onFailed });
    const options = { ...listener.address, maxVersion, ca: authority.cert, checkServerIdentity: () => undefined };
    const first = connect({
      ...options,
      ...(await issueCertificate(authority, { subject: 'CN=till', usage: 'client' })),
    });
    const [session] = await once(first.resume(), 'session');
    await until(() => accepted.length === 1);
    const second = connect({ ...options, session }).on('error', () => {});
    onTestFinished(() => void [first.destroy(), second.destroy()]);
    await until(() => accepted.length + failures.length === 2);
    expect(failures).toHaveLength(1);
  },
);
