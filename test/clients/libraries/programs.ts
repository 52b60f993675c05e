// Starts the same client, written with each library. What is missing is installed into .cache on first use.
import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { join, resolve } from 'node:path';
import { compiledJava, spawnJava } from '../../support/kafka-tools.ts';

const HERE = import.meta.dirname;
const CACHE = join(HERE, '../../../.cache');

type Start = (args: string[]) => ChildProcessWithoutNullStreams;

function run(command: string, args: string[], cwd = HERE): void {
  execFileSync(command, args, { cwd, stdio: ['ignore', 2, 2] });
}

function java(mainClass: string): Start {
  const classPath = compiledJava(join(HERE, 'java'));
  return (args) => spawnJava(mainClass, args, { classPath });
}

/** The script is in python/, unless its path is absolute. */
export function python(script: string): Start {
  const environment = join(CACHE, 'python-clients');
  const interpreter = join(environment, 'bin/python');
  run('python3', ['-m', 'venv', environment]);
  run(interpreter, ['-m', 'pip', 'install', '-q', '--disable-pip-version-check', '-r', 'python/requirements.txt']);
  return (args) => spawn(interpreter, [resolve(HERE, 'python', script), ...args]);
}

function go(name: string): Start {
  const program = join(CACHE, 'go-clients', name);
  run('go', ['build', '-buildvcs=false', '-o', program, `./${name}`], join(HERE, 'go'));
  return (args) => spawn(program, args);
}

function node(name: string): Start {
  return (args) => spawn(process.execPath, [join(HERE, `node/${name}.ts`), ...args]);
}

/** Each builds its program, and gives what starts it. */
export const PROGRAMS: Record<string, () => Start> = {
  'Java kafka-clients': () => java('GroupClient'),
  'Python confluent-kafka': () => python('group_client.py'),
  'franz-go': () => go('franz'),
  sarama: () => go('sarama'),
  'kafka-go': () => go('kafka-go'),
  kafkajs: () => node('kafkajs'),
  '@platformatic/kafka': () => node('platformatic'),
};

/** The same for the programs whose members are started and stopped one by one. */
export const MEMBER_PROGRAMS: Record<string, () => Start> = {
  'Java kafka-clients': () => java('Members'),
  'Python confluent-kafka': () => python('members.py'),
};
