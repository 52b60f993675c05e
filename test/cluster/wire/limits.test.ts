import { connect } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { batchOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask, WireClient } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { oversizeBatches, roundTrip, UnrulyClients } from './unruly-clients.ts';

const MIB = 1024 * 1024;
const CLOSED = /connection (is )?closed|ECONNRESET/;
let cluster: DevCluster;
let topic: WireTopic;

beforeAll(async () => {
  const settings = {
    'fetch.max.waiting.partitions': 100,
    'max.connections.per.ip': 0,
    'max.connections.per.ip.overrides': '127.0.0.1:5000,127.0.0.0/24:1',
    'max.decompressed.batch.bytes': 2 * MIB,
    'max.partitions': 10,
    'queued.max.response.bytes': 8 * MIB,
    'socket.request.max.elements': 5000,
  };
  cluster = await DevCluster.start({ brokers: 1, settings });
  topic = await WireTopic.create(cluster.ports, 'normal');
});

afterAll(() => cluster?.stop());

const hits = (limit: string) => cluster.metric(`tidemark_limit_hits_total{limit="${limit}"}`);
const lines = (limit: string) => cluster.output.split(`"limit":"${limit}"`).length - 1;

async function expectReported(limit: string, count: number) {
  await eventually(async () => expect([await hits(limit), lines(limit) > 0]).toEqual([count, true]));
}

test('a request that is too long, or has too many elements, is counted and logged', async () => {
  for (let count = 0; count < 20; count++) {
    const client = await WireClient.connect(topic.port());
    client.write(Buffer.from('07000000', 'hex'));
    await client.closed;
  }
  await expectReported('socket.request.max.bytes', 20);
  expect(lines('socket.request.max.bytes')).toBeLessThan(10);
  const naming = (count: number) => ask(topic.port(), Metadata, { topics: Array(count).fill({ name: 'normal' }) });
  expect((await naming(5000)).topics).toHaveLength(1);
  await expect(naming(5001)).rejects.toThrow(CLOSED);
  await expectReported('socket.request.max.elements', 1);
});

test('an address has as many connections as its override allows, and gets each back', async () => {
  const open = async (localAddress: string) => {
    const socket = connect({ host: '127.0.0.1', port: topic.port(), localAddress });
    socket.write(Buffer.from('0000000a0012000000000001ffff', 'hex'));
    await new Promise((resolve, reject) => {
      socket
        .on('data', resolve)
        .on('error', reject)
        .on('close', () => reject(new Error('the connection closed')));
    });
    return socket;
  };
  const first = await open('127.0.0.2');
  await expect(open('127.0.0.2')).rejects.toThrow(CLOSED);
  await expect(open('127.0.1.2')).rejects.toThrow(CLOSED);
  await expectReported('max.connections.per.ip', 2);
  first.destroy();
  (await eventually(() => open('127.0.0.2'))).destroy();
});

test('an error names the limit, which is counted', async () => {
  const { errorMessage } = await topic.produce(batchOf(['x'.repeat(2 * MIB)]));
  expect(errorMessage).toContain('max.message.bytes');
  const wide = WireTopic.create(cluster.ports, 'wide', { replicas: Array(11).fill([0]) });
  await expect(wide).rejects.toThrow('max.partitions');
  expect([await hits('max.message.bytes'), await hits('max.partitions')]).toEqual([1, 1]);
});

test('an answer blames only so many records', async () => {
  const records = batchOf(Array(100).fill(''), { timestampMs: 2 ** 50 });
  const topicData = [{ topicId: topic.id, partitionData: Array(500).fill({ index: 0, records }) }];
  const { partitionResponses } = only((await ask(topic.port(), Produce, { acks: 1, topicData })).responses);
  expect(partitionResponses.map(({ errorCode }) => errorCode)).toEqual(Array(500).fill(ErrorCode.INVALID_TIMESTAMP));
  expect(partitionResponses.flatMap(({ recordErrors }) => recordErrors)).toHaveLength(1000);
});

test('a fetch waits only while there is room for its partitions', async () => {
  const fetchOffset = await topic.endOffset();
  const fetch = (count: number, maxWaitMs: number) => {
    const partitions = Array.from({ length: count }, (_, partition) => ({ partition, fetchOffset }));
    return ask(topic.port(), Fetch, topic.fetchRequest(partitions, { minBytes: 1, maxWaitMs }));
  };
  for (let count = 0; count < 3; count++) await fetch(100, 1);
  await fetch(101, 3_600_000);
  await expectReported('fetch.max.waiting.partitions', 1);
});

test('a normal client works among half-sent requests, consumers that never read and oversize batches', async () => {
  const full = await WireTopic.create(cluster.ports, 'full');
  for (let count = 0; count < 2; count++) await full.produce(batchOf(Array(100).fill('x'.repeat(10_000))));
  const unruly = new UnrulyClients(full);
  onTestFinished(() => unruly.stop());
  await unruly.neverRead(100);
  await eventually(async () => (await hits('queued.max.response.bytes')) > 0);
  await unruly.sendHalves(1000, 1000);
  for (const batch of oversizeBatches(8 * MIB, ['gzip', 'zstd', 'lz4'])) unruly.stream(batch);

  const client = await WireClient.connect(topic.port());
  onTestFinished(() => client.close());
  for (let round = 0; round < 10; round++) await roundTrip(client, topic, round);
  await eventually(async () => (await hits('max.decompressed.batch.bytes')) >= 3);
  await eventually(async () => (await hits('socket.request.stall.ms')) > 0);
  expect(await full.endOffset()).toBe(200);
});
