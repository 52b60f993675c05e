// Starts the same client, written with each library. What is missing is installed into .cache on first use.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { join, resolve } from 'node:path';
import { buildStep, cachedFolder, digestOf } from '../../support/cached-folder.ts';
import { compiledJava, spawnJava } from '../../support/kafka-tools.ts';

const HERE = import.meta.dirname;

export type Start = (args: string[]) => ChildProcessWithoutNullStreams;

export function java(mainClass: string, folder = join(HERE, 'java')): Start {
  const classPath = compiledJava(folder);
  return (args) => spawnJava(mainClass, args, { classPath });
}

/** The script is in python/, unless its path is absolute. */
export function python(script: string): Start {
  const requirements = join(HERE, 'python/requirements.txt');
  const environment = cachedFolder(`python-${digestOf([requirements])}`, (folder) => {
    buildStep(folder, 'python3', '-m', 'venv', '.');
    buildStep(folder, 'bin/python', '-m', 'pip', 'install', '-q', '--disable-pip-version-check', '-r', requirements);
  });
  return (args) => spawn(join(environment, 'bin/python'), [resolve(HERE, 'python', script), ...args]);
}

/** The file is in go/, unless its path is absolute. */
export function go(file: string): Start {
  const module = join(HERE, 'go');
  const [source, ...shared] = [file, 'go.sum', 'part/part.go'].map((name) => resolve(module, name));
  const home = cachedFolder(`go-${digestOf([source, ...shared])}`, (folder) =>
    buildStep(module, 'go', 'build', '-buildvcs=false', '-ldflags=-w', '-o', join(folder, 'program'), source),
  );
  return (args) => spawn(join(home, 'program'), args);
}

/** The script is in node/, unless its path is absolute. */
export function node(script: string): Start {
  return (args) => spawn(process.execPath, [resolve(HERE, 'node', script), ...args]);
}

/** Each builds its program, and gives what starts it. */
export const PROGRAMS: Record<string, () => Start> = {
  'Java kafka-clients': () => java('GroupClient'),
  'Python confluent-kafka': () => python('group_client.py'),
  'franz-go': () => go('franz/main.go'),
  sarama: () => go('sarama/main.go'),
  'kafka-go': () => go('kafka-go/main.go'),
  kafkajs: () => node('kafkajs.ts'),
  '@platformatic/kafka': () => node('platformatic.ts'),
};

/** The same for the programs whose members are started and stopped one by one. */
export const MEMBER_PROGRAMS: Record<string, () => Start> = {
  'Java kafka-clients': () => java('Members'),
  'Python confluent-kafka': () => python('members.py'),
};
