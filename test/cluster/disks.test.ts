import { mkdirSync, readFileSync, rmSync, statfsSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ErrorCode } from '../../broker/protocol/error-codes.ts';
import { BatchField } from '../../broker/protocol/records/batch-header.ts';
import { batchOf, recordsOf } from '../support/batches.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { WireTopic } from '../support/wire-topic.ts';

let cluster: DevCluster;
beforeAll(async () => {
  cluster = await DevCluster.start();
});
afterAll(() => cluster.stop());

const segmentOf = (topic: WireTopic, id: number) =>
  join(cluster.logDirectory(id), `${topic.name}-0/00000000000000000000.log`);

function flipByte(path: string): void {
  const bytes = readFileSync(path);
  bytes[bytes.length >> 1] ^= 0xff;
  writeFileSync(path, bytes);
}

function replaceVolume(): void {
  rmSync(cluster.logDirectory(0), { recursive: true });
  mkdirSync(join(cluster.logDirectory(0), 'lost+found'), { recursive: true });
}

test.each([
  ['flipped-byte', 'SIGTERM', flipByte],
  ['flipped-byte-and-crash', 'SIGKILL', flipByte],
  ['torn-tail', 'SIGTERM', (path: string) => truncateSync(path, 1000)],
  ['missing-segment', 'SIGTERM', (path: string) => rmSync(path)],
  ['new-volume', 'SIGKILL', replaceVolume],
] as const)('a replica repairs itself from its peers: %s', async (name, signal, damage) => {
  const topic = await WireTopic.create(cluster.ports, name, { replicas: [[0, 1, 2]] });
  for (let count = 0; count < 30; count++) expect((await topic.produce(batchOf([`${count}`]))).errorCode).toBe(0);
  const sound = readFileSync(segmentOf(topic, 0));
  await cluster.kill(0, signal);
  damage(segmentOf(topic, 0));
  await cluster.restart(0);
  await eventually(() => readFileSync(segmentOf(topic, 0)).equals(sound));
  await eventually(async () => {
    await cluster.admin().electLeaders({ kind: 'preferred' });
    expect(recordsOf((await topic.fetch(0)).records)).toHaveLength(30);
  });
  await cluster.untilHealthy();
});

test.each(['SIGTERM', 'SIGKILL'] as const)(
  'damage in every replica, each in other batches, loses nothing: %s',
  async (signal) => {
    const topic = await WireTopic.create(cluster.ports, `rotten-${signal}`, { replicas: [[0, 1, 2]] });
    for (let count = 0; count < 30; count++)
      expect((await topic.produce(batchOf(['x'.repeat(954)]))).errorCode).toBe(0);
    const sound = readFileSync(segmentOf(topic, 0));
    const damages = [
      (bytes: Buffer) => bytes.fill(1, 2000, 2001),
      (bytes: Buffer) => bytes.writeInt32BE(1 << 30, 5 * 1024 + BatchField.length),
      (bytes: Buffer) => bytes.fill(0, 8192, 16_384),
    ];
    await Promise.all(damages.map((_, id) => cluster.kill(id, signal)));
    for (const [id, damage] of damages.entries()) {
      const bytes = Buffer.from(sound);
      damage(bytes);
      writeFileSync(segmentOf(topic, id), bytes);
    }
    await Promise.all(damages.map((_, id) => cluster.restart(id)));
    await eventually(() => damages.every((_, id) => readFileSync(segmentOf(topic, id)).equals(sound)));
    await cluster.untilHealthy();
  },
);

test('a broker that is short of space refuses writes, and serves reads', async () => {
  const topic = await WireTopic.create(cluster.ports, 'tight');
  expect((await topic.produce(batchOf(['kept']))).errorCode).toBe(0);
  const { blocks, bsize } = statfsSync(cluster.directory);
  await cluster.kill(0, 'SIGTERM');
  await cluster.restart(0, ['--set', `log.reserved.bytes=${blocks * bsize}`]);
  expect((await topic.produce(batchOf(['refused']))).errorCode).toBe(ErrorCode.KAFKA_STORAGE_ERROR);
  expect(recordsOf((await topic.fetch(0)).records)).toMatchObject([{ value: 'kept' }]);
});
