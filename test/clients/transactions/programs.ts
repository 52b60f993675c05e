// Each program gets the bootstrap address, one name for its topic, transactional id and group, and some values.
// It writes each value in a transaction of its own, which it commits if the value begins with "commit" and else aborts.
// Then it prints what it reads of the topic with read_committed, until it is killed.
import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { compiledJava, spawnJava } from '../../support/kafka-tools.ts';
import { python } from '../libraries/programs.ts';

const FOLDER = join(import.meta.dirname, 'programs');
const CACHE = join(import.meta.dirname, '../../../.cache');

function go(name: string, args: string[]) {
  const program = join(CACHE, 'go-clients', `${name}-transactions`);
  const cwd = join(import.meta.dirname, '../libraries/go');
  execFileSync('go', ['build', '-o', program, join(FOLDER, `${name}.go`)], { cwd, stdio: ['ignore', 2, 2] });
  return spawn(program, args);
}

export const WRITERS = {
  java: (args: string[]) => spawnJava('Transactions', args, { classPath: compiledJava(join(FOLDER, 'java')) }),
  librdkafka: (args: string[]) => python(join(FOLDER, 'confluent.py'))(args),
  'franz-go': (args: string[]) => go('franz', args),
  sarama: (args: string[]) => go('sarama', args),
  kafkajs: (args: string[]) => spawn(process.execPath, [join(FOLDER, 'kafkajs.ts'), ...args]),
  platformatic: (args: string[]) => spawn(process.execPath, [join(FOLDER, 'platformatic.ts'), ...args]),
};

export const READERS = { ...WRITERS, 'kafka-go': (args: string[]) => go('kafka-go', args) };
