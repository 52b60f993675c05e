import { once } from 'node:events';
import { connect } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { AdminClient } from '../../../admin-api/client.ts';
import { encodeRequest } from '../../../broker/protocol/frames.ts';
import { ApiVersions } from '../../../broker/protocol/messages/api-versions.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { batchOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { freePortRange } from '../../support/free-ports.ts';
import { ask, withLength } from '../../support/wire-client.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { connectAs, PASSWORD } from './logins.ts';
import { asArguments } from './secured-broker.ts';

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start();
});

afterAll(() => cluster?.stop());

async function whileStopped(ids: number[], during: () => Promise<void>) {
  for (const id of ids) process.kill(cluster.pid(id), 'SIGSTOP');
  await during().finally(() => ids.map((id) => process.kill(cluster.pid(id), 'SIGCONT')));
}

test('a connection that was reset before it was accepted, and so has no address, is not served', async () => {
  const topic = await WireTopic.create(cluster.ports, 'reset');
  const header = { version: 7, correlationId: 1, clientId: '' };
  const parts = encodeRequest(Produce, header, topic.produceRequest(batchOf(['x']), { acks: 1 })) as Buffer[];
  await whileStopped([0], async () => {
    const socket = connect(topic.port(), '127.0.0.1');
    await once(socket, 'connect');
    await new Promise((resolve) => socket.write(withLength(Buffer.concat(parts)), resolve));
    await once(socket.resetAndDestroy(), 'close');
  });
  const written = await eventually(async () => {
    const produced = await topic.produce(batchOf(['y']));
    expect(produced.errorCode).toBe(0);
    return produced;
  });
  expect(written.baseOffset).toBe(0);
});

test('a broker that stays cut off serves no users, until it is back', async () => {
  const port = await freePortRange(2);
  const ports = {
    CLIENT: cluster.ports[2],
    SASL_PLAINTEXT: port,
    PEER: port + 1,
    ADMIN: new URL(cluster.adminUrl(2)).port,
  };
  const listeners = Object.entries(ports).map(([name, each]) => `${name}://127.0.0.1:${each}`);
  // This also leaves the Lease with another broker.
  await cluster.kill(2, 'SIGTERM');
  const access = new AdminClient({ url: cluster.adminUrl(0), token: cluster.token });
  onTestFinished(() => access.close());
  await eventually(() => access.putUser('ann', { password: PASSWORD }).then(() => true));
  await cluster.restart(2, asArguments({ listeners, 'authentication.max.isolation.ms': 100 }));
  const client = await eventually(() => connectAs(port, 'ann'));

  // The supervisor keeps the Lease, which the broker must not reach either.
  process.kill(cluster.supervisor?.pid as number, 'SIGSTOP');
  await whileStopped([0, 1], async () => {
    await client.closed;
    await expect(connectAs(port, 'ann')).rejects.toThrow(/closed|ECONNRESET/);
    expect((await ask(cluster.ports[2] as number, ApiVersions, {}, 0)).errorCode).toBe(0);
  }).finally(() => cluster.supervisor?.kill('SIGCONT'));
  (await eventually(() => connectAs(port, 'ann'))).close();
  expect(cluster.output).toContain('"limit":"authentication.max.isolation.ms"');
});
