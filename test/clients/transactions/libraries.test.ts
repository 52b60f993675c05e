import { afterAll, beforeAll, expect, test } from 'vitest';
import { recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { WireTransactions } from '../../support/wire-transactions.ts';
import { READERS, WRITERS } from './programs.ts';
import { SETTINGS } from './topics.ts';

const VALUES = ['abort-1', 'commit-2', 'commit-3', 'abort-4', 'abort-5', 'commit-6'];
/** Of a producer's aborted transactions in one fetch, @platformatic/kafka 1.35 drops only the last. */
const WITH_ONE_ABORT = ['commit-3', 'abort-4', 'commit-6'];

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1, settings: SETTINGS });
});

afterAll(() => cluster?.stop());

test.each(Object.entries(WRITERS))('%s commits, aborts, and reads only what was committed', async (name, build) => {
  const topic = await WireTopic.create(cluster.ports, name);
  const values = name === 'platformatic' ? WITH_ONE_ABORT : VALUES;
  const program = new RunningProgram(build()([cluster.bootstrap, name, ...values]));
  await program.until('it reads the last value', () => program.lines.includes('commit-6'));
  expect(program.lines).toEqual(values.filter((value) => value.startsWith('commit')));
  const stored = recordsOf((await topic.fetch(0)).records).map(({ key, value }) => (key === null ? value : 'marker'));
  expect(stored).toEqual(values.flatMap((value) => [value, 'marker']));
});

test('kafka-go, which drops no aborted record, reads all that is not held back by an open transaction', async () => {
  const topic = await WireTopic.create(cluster.ports, 'kafka-go');
  const transactions = await WireTransactions.start(topic, topic.name);
  for (const value of VALUES) {
    await transactions.write(value);
    await transactions.end(value.startsWith('commit') ? 'commit' : 'abort');
  }
  await transactions.write('open');
  const program = new RunningProgram(READERS['kafka-go']()([cluster.bootstrap, topic.name]));
  await program.until('it reads the last value', () => program.lines.includes('commit-6'));
  expect(program.lines).toEqual(VALUES);
  await transactions.end('commit');
  await program.until('it reads what was held back', () => program.lines.includes('open'));
});
