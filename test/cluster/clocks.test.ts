import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { batchOf, recordsOf } from '../support/batches.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { WireTopic } from '../support/wire-topic.ts';

const EIGHT_DAYS_MS = 8 * 86_400_000;
const errors = mkdtempSync(join(tmpdir(), 'tidemark-clocks-'));
/** Adds to a process's `Date.now` the number in the file that is named after its id. */
const WRONG_CLOCK = `import { existsSync, readFileSync } from "node:fs";
  const now = Date.now, path = ${JSON.stringify(errors)} + "/" + process.pid;
  Date.now = () => now() + (existsSync(path) ? Number(readFileSync(path)) : 0);`;

let cluster: DevCluster;
let topics = 0;

beforeAll(async () => {
  cluster = await DevCluster.start({
    launcher: ['env', `NODE_OPTIONS=--import=data:text/javascript,${encodeURIComponent(WRONG_CLOCK)}`],
    settings: { 'log.retention.check.interval.ms': 100 },
  });
});

afterAll(async () => {
  await cluster?.stop();
  rmSync(errors, { recursive: true });
});

const setClock = (id: number, errorMs: number) => writeFileSync(join(errors, String(cluster.pid(id))), String(errorMs));
const create = (replicas: number[], config = {}) =>
  WireTopic.create(cluster.ports, `topic-${topics++}`, { replicas: [replicas], config });
const valuesOf = async (topic: WireTopic, broker?: number) =>
  recordsOf((await topic.fetch(0, { broker })).records).map(({ value }) => value);

async function withRecord(replicas: number[], config = {}): Promise<WireTopic> {
  const topic = await create(replicas, config);
  expect((await topic.produce(batchOf(['kept'], { timestampMs: Date.now() - 1000 }))).errorCode).toBe(0);
  return topic;
}

/** Also shows that retention works on the broker. */
async function untilRetentionHasRun(id: number): Promise<void> {
  const topic = await withRecord([id], { 'retention.ms': 1 });
  await eventually(async () => (await valuesOf(topic)).length === 0);
}

test("a follower's clock that was ahead for a moment costs no record once that follower leads", async () => {
  const topic = await withRecord([0, 1, 2]);
  setClock(1, EIGHT_DAYS_MS);
  await untilRetentionHasRun(1);
  setClock(1, 0);
  await cluster.kill(0, 'SIGTERM');
  await eventually(async () => (await topic.endOffset({ broker: 1 })) === 1);
  const values = await valuesOf(topic, 1);
  await cluster.restart(0);
  await cluster.untilHealthy();
  expect(values).toEqual(['kept']);
});

test("a leader's clock that is ahead costs no record, even of a topic with one replica", async () => {
  const written = [await withRecord([2, 0, 1]), await withRecord([2])];
  setClock(2, EIGHT_DAYS_MS);
  await untilRetentionHasRun(2);
  setClock(2, 0);
  for (const topic of written) expect(await valuesOf(topic)).toEqual(['kept']);
});

test("a leader whose clock is behind stamps records by the cluster's time, and takes those of right clocks", async () => {
  const stamped = await create([1, 0, 2], { 'message.timestamp.type': 'LogAppendTime' });
  setClock(1, -EIGHT_DAYS_MS);
  const { logAppendTimeMs } = await stamped.produce(batchOf(['kept']));
  expect(Math.abs(logAppendTimeMs - Date.now())).toBeLessThan(3_600_000);
  await untilRetentionHasRun(1);
  setClock(1, 0);
  await untilRetentionHasRun(1);
  expect(await valuesOf(stamped)).toEqual(['kept']);
});

test('when every clock steps ahead, the time has passed', async () => {
  const topic = await withRecord([0, 1, 2]);
  for (const id of cluster.ids) setClock(id, EIGHT_DAYS_MS);
  const later = await create([0, 1, 2]);
  expect((await later.produce(batchOf(['later'], { timestampMs: Date.now() + EIGHT_DAYS_MS }))).errorCode).toBe(0);
  await eventually(async () => (await valuesOf(topic)).length === 0);
  expect(await valuesOf(later)).toEqual(['later']);
});
