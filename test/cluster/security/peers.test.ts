import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { AdminClient } from '../../../admin-api/client.ts';
import { CreateAcls } from '../../../broker/protocol/messages/acls.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { createAuthority } from '../../../operator/certificates/issue.ts';
import { batchOf, recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { freePortRange } from '../../support/free-ports.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { errorsIn } from './guarded-apis.ts';
import { aclOf, connectAs, creationOf, PASSWORD } from './logins.ts';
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
    near.once('data', ([first]) => far.destroyed || open.set(near, first === 0x16 ? 'tls' : 'plain'));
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

test('a broker that enforces no ACLs takes none', async () => {
  const creations = [creationOf(aclOf('ann', 'Deny All Topic t'))];
  expect(errorsIn(await ask(cluster.ports[0] as number, CreateAcls, { creations }))).toEqual([54]);
});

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
  async function roll(protocol: string, kind: string) {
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
    await eventually(() => expect(new Set(taps.flatMap(({ kinds }) => kinds()))).toEqual(new Set([kind])));
  }
  await roll('SSL', 'tls');

  // A user who is made on one broker and deleted on another is cut off on the third.
  const [first, second] = [0, 1].map((id) => new AdminClient({ url: cluster.adminUrl(id), token: cluster.token }));
  onTestFinished(() => void [first?.close(), second?.close()]);
  await first?.putUser('ann', { password: PASSWORD });
  const client = await eventually(() => connectAs(firstPort + 5, 'ann'));
  await second?.deleteUser('ann');
  await client.closed;

  await roll('PLAINTEXT', 'plain');
  await eventually(async () => {
    const { records } = await topic.fetch(0, { broker: await leader(0), partitionMaxBytes: 10_000_000 });
    expect(recordsOf(records).map(({ value }) => value)).toEqual(written);
  });
});

test("a client that claims a follower's id neither sees nor commits what that follower lacks", async () => {
  const topic = await WireTopic.create(cluster.ports, 'pair', {
    replicas: [[0, 1]],
    config: { 'min.insync.replicas': 2 },
  });
  await cluster.kill(1, 'SIGTERM');
  await eventually(async () => (await topic.produce(batchOf(['uncommitted']), { acks: 1 })).errorCode === 0);
  for (const offset of [1, 0]) {
    const fetched = await topic.fetch(offset, { replicaId: 1, version: 12 });
    expect(fetched).toMatchObject({ errorCode: 0, highWatermark: 0, records: Buffer.alloc(0) });
  }
  const topics = [{ name: 'pair', partitions: [{ timestamp: -1 }] }];
  const listed = await ask(topic.port(), ListOffsets, { replicaId: 1, topics });
  expect(only(only(listed.topics).partitions)).toMatchObject({ errorCode: 0, offset: 0 });
});
