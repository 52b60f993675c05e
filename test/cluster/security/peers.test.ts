import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { AccessClient } from '../../../broker/admin/access-client.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { createAuthority } from '../../../broker/security/certificates/issue.ts';
import { batchOf, recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { freePortRange } from '../../support/free-ports.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { connectAs, PASSWORD } from './logins.ts';
import { asArguments, mountSecret, serverPair } from './secured-broker.ts';

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start();
});

afterAll(() => cluster?.stop());

/** Passes connections on to a peer port, and knows which of the open ones began with TLS. */
async function tap(port: number) {
  const open = new Map<object, string>();
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    near.once('data', ([first]) => open.set(near, first === 0x16 ? 'tls' : 'plain'));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      from.setNoDelay(true).pipe(to);
      from
        .on('error', () => {})
        .on('close', () => {
          open.delete(near);
          to.end();
        });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: (server.address() as AddressInfo).port, kinds: () => [...open.values()] };
}

test('a rolling restart turns TLS between brokers on and then off, with writes at every step', async () => {
  const authority = await createAuthority('peers');
  const files = mountSecret(join(cluster.directory, 'tls'), await serverPair(authority), authority.cert);
  const firstPort = await freePortRange(6);
  const taps = await Promise.all(cluster.ids.map((id) => tap(firstPort + id)));
  const topic = await WireTopic.create(cluster.ports, 't', { replicas: [[0, 1, 2]] });
  const written: string[] = [];
  const leader = async (via: number) =>
    only(only((await ask(cluster.ports[via] as number, Metadata, { topics: [{ name: 't' }] })).topics).partitions)
      .leaderId;
  async function write(via: number) {
    const value = String(written.length).repeat(200_000 / String(written.length).length);
    const batch = batchOf([value], { producerId: 1, producerEpoch: 0, baseSequence: written.length });
    await eventually(async () => (await topic.produce(batch, { broker: await leader(via) })).errorCode === 0);
    written.push(value);
  }
  async function roll(protocol: string) {
    for (const id of cluster.ids) {
      await cluster.kill(id, 'SIGTERM');
      await write((id + 1) % 3);
      const ports = {
        CLIENT: cluster.ports[id],
        PEER: firstPort + id,
        SASL_PLAINTEXT: firstPort + 3 + id,
        ADMIN: new URL(cluster.adminUrl(id)).port,
      };
      const settings = {
        ...files,
        listeners: Object.entries(ports).map(([name, port]) => `${name}://127.0.0.1:${port}`),
        'advertised.listeners': `PEER://127.0.0.1:${taps[id]?.port}`,
        'listener.security.protocol.map': `PEER:${protocol}`,
      };
      await cluster.restart(id, asArguments(settings));
      await cluster.untilHealthy();
      await write(id);
    }
    return new Set(taps.flatMap(({ kinds }) => kinds()));
  }
  expect(await roll('SSL')).toEqual(new Set(['tls']));

  // A user who is made on one broker and deleted on another is cut off on the third.
  const [first, second] = [0, 1].map((id) => new AccessClient({ url: cluster.adminUrl(id), token: cluster.token }));
  onTestFinished(() => void [first?.close(), second?.close()]);
  await first?.putUser('ann', { password: PASSWORD });
  const client = await eventually(() => connectAs(firstPort + 5, 'ann'));
  await second?.deleteUser('ann');
  await client.closed;

  expect(await roll('PLAINTEXT')).toEqual(new Set(['plain']));
  const { records } = await topic.fetch(0, { broker: await leader(0), partitionMaxBytes: 10_000_000 });
  expect(recordsOf(records).map(({ value }) => value)).toEqual(written);
});
