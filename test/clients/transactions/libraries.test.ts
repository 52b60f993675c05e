// Each program gets the bootstrap address, one name for its topic, transactional id and group, and some values.
// It writes each value in a transaction of its own, which it commits if the value begins with "commit" and else aborts.
// Then it prints what it reads of the topic with read_committed, until it is killed.
import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { compiledJava, spawnJava } from '../../support/kafka-tools.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { PROGRAMS } from '../libraries/programs.ts';
import { SETTINGS } from './topics.ts';

const FOLDER = join(import.meta.dirname, 'programs');
const CACHE = join(import.meta.dirname, '../../../.cache');
const VALUES = ['abort-1', 'commit-2', 'commit-3', 'abort-4', 'abort-5', 'commit-6'];
/** Of a producer's aborted transactions in one fetch, @platformatic/kafka 1.35 drops only the last. */
const WITH_ONE_ABORT = ['commit-3', 'abort-4', 'commit-6'];

function go(name: string, args: string[]) {
  const program = join(CACHE, 'go-clients', `${name}-transactions`);
  const cwd = join(import.meta.dirname, '../libraries/go');
  execFileSync('go', ['build', '-o', program, join(FOLDER, `${name}.go`)], { cwd, stdio: ['ignore', 2, 2] });
  return spawn(program, args);
}

const STARTS = {
  java: (args: string[]) => spawnJava('Transactions', args, { classPath: compiledJava(join(FOLDER, 'java')) }),
  librdkafka(args: string[]) {
    // Building that program installs the library.
    PROGRAMS['Python confluent-kafka']();
    return spawn(join(CACHE, 'python-clients/bin/python'), [join(FOLDER, 'confluent.py'), ...args]);
  },
  'franz-go': (args: string[]) => go('franz', args),
  sarama: (args: string[]) => go('sarama', args),
  kafkajs: (args: string[]) => spawn(process.execPath, [join(FOLDER, 'kafkajs.ts'), ...args]),
  platformatic: (args: string[]) => spawn(process.execPath, [join(FOLDER, 'platformatic.ts'), ...args]),
};

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1, settings: SETTINGS });
});

afterAll(() => cluster?.stop());

test.each(Object.entries(STARTS))('%s commits, aborts, and reads only what was committed', async (name, start) => {
  const topic = await WireTopic.create(cluster.ports, name);
  const values = name === 'platformatic' ? WITH_ONE_ABORT : VALUES;
  const program = new RunningProgram(start([cluster.bootstrap, name, ...values]));
  await program.until('it reads the last value', () => program.lines.includes('commit-6'));
  expect(program.lines).toEqual(values.filter((value) => value.startsWith('commit')));
  const stored = recordsOf((await topic.fetch(0)).records).map(({ key, value }) => (key === null ? value : 'marker'));
  expect(stored).toEqual(values.flatMap((value) => [value, 'marker']));
});
