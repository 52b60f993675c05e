// Each program gets the bootstrap address, one name for its topic, transactional id and group, and some values.
// It writes each value in a transaction of its own, which it commits if the value begins with "commit" and else aborts.
// Then it prints what it reads of the topic with read_committed, until it is killed.
import { join } from 'node:path';
import { go, java, node, python } from '../libraries/programs.ts';

const FOLDER = join(import.meta.dirname, 'programs');

/** Each builds its program, and gives what starts it. */
export const WRITERS = {
  java: () => java('Transactions', join(FOLDER, 'java')),
  librdkafka: () => python(join(FOLDER, 'confluent.py')),
  'franz-go': () => go(join(FOLDER, 'franz.go')),
  sarama: () => go(join(FOLDER, 'sarama.go')),
  kafkajs: () => node(join(FOLDER, 'kafkajs.ts')),
  platformatic: () => node(join(FOLDER, 'platformatic.ts')),
};

export const READERS = { ...WRITERS, 'kafka-go': () => go(join(FOLDER, 'kafka-go.go')) };
