// Every client reads a compacted log with transactions, which has empty batches at its start, in a row, and at its end.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { recordCountOf } from '../../../broker/protocol/records/batch-header.ts';
import { splitBatches } from '../../support/batches.ts';
import { commandLineOf } from '../../support/command-line.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { compiledJava, runKafkaTool } from '../../support/kafka-tools.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { WireTransactions } from '../../support/wire-transactions.ts';
import { READERS } from './programs.ts';
import { readCommitted, SETTINGS } from './topics.ts';

const KEPT = ['a2', 'b3', 'c1', 'd2'];
/** Below every program's `fetch.max.wait.ms`. */
const LEAST_WAIT_MS = 200;
const FETCHES = 'tidemark_request_duration_seconds_count{api="Fetch"';

let cluster: DevCluster;
const topics = new Map<string, WireTopic>();
const { tidemark } = commandLineOf(() => cluster);

/** The key is the value's letter. A letter alone deletes that key. */
function recordOf(text: string) {
  return { key: text[0], value: text.length > 1 ? text : null, timestampMs: Date.now() };
}

async function write(topic: WireTopic, text: string, producerId = -1): Promise<void> {
  expect((await topic.produce(buildBatch({ records: [recordOf(text)], producerId }))).errorCode).toBe(0);
}

/** For each stored batch, `-` if it is empty and else `R`. */
function shapeOf({ name }: WireTopic): string {
  const folder = join(cluster.logDirectory(0), `${name}-0`);
  const files = readdirSync(folder).filter((file) => file.endsWith('.log'));
  const batches = files.sort().flatMap((file) => splitBatches(readFileSync(join(folder, file))));
  return batches.map((batch) => (recordCountOf(batch) === 0 ? '-' : 'R')).join('');
}

async function compacted(name: string, shape: RegExp, fill: (topic: WireTopic) => Promise<void>): Promise<void> {
  const config = { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': 1000, 'delete.retention.ms': 0 };
  const topic = await WireTopic.create(cluster.ports, name, { config });
  await fill(topic);
  await eventually(() => expect(shapeOf(topic)).toMatch(shape));
  topics.set(name, topic);
}

async function fillMixed(topic: WireTopic): Promise<void> {
  const transactions = await WireTransactions.start(topic, `writer of ${topic.name}`);
  for (const text of ['a1', 'a2']) await write(topic, text);
  // A producer's last batch stays, emptied.
  for (const producerId of [2 ** 40, 2 ** 40 + 1]) await write(topic, 'b1', producerId);
  for (const text of ['b2', 'b3']) await write(topic, text);
  await transactions.write(recordOf('c1'), recordOf('d1'));
  await transactions.end('commit');
  await transactions.write(recordOf('c2'));
  await transactions.end('abort');
  for (const text of ['d2', 'e1', 'e']) await write(topic, text);
}

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1, settings: { ...SETTINGS, 'log.cleaner.backoff.ms': 200 } });
  await Promise.all([
    ...[...Object.keys(READERS), 'mixed'].map((name) => compacted(name, /^-R---RRR-RR-$/, fillMixed)),
    compacted('gone', /^-$/, async (topic) => {
      for (const text of ['a1', 'a2', 'a']) await write(topic, text);
    }),
  ]);
});

afterAll(() => cluster?.stop());

test.each(Object.entries(READERS))('%s reads each record once, and then waits for the next', async (name, build) => {
  const program = new RunningProgram(build()([cluster.bootstrap, name]));
  await program.until('it reads all', () => program.lines.length >= KEPT.length);
  const startMs = performance.now();
  const before = await cluster.metric(FETCHES);
  await program.until('it has asked for more', async () => (await cluster.metric(FETCHES)) >= before + 4);
  const fetches = (await cluster.metric(FETCHES)) - before;
  expect(fetches).toBeLessThan(3 + (performance.now() - startMs) / LEAST_WAIT_MS);
  await write(topics.get(name) as WireTopic, 'f1');
  await program.until('it reads on', () => program.lines.includes('f1'));
  expect(program.lines).toEqual([...KEPT, 'f1']);
});

test.each([
  ['mixed', KEPT],
  ['gone', []],
])('those that read to the end offset get there in the log %s', async (name, values) => {
  const lines = values.map((value) => `${value}\n`).join('');
  const classPath = compiledJava(join(import.meta.dirname, 'programs/java'));
  expect((await runKafkaTool('ReadToEnd', [cluster.bootstrap, name], { classPath })).stdout).toBe(lines);
  expect(await readCommitted(cluster, name)).toEqual(values);
  expect(await tidemark(`consume ${name} -e`)).toMatchObject({ status: 0, stdout: lines });
});
