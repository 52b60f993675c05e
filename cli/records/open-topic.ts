import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { findTarget } from '../connect/find-target.ts';
import { kafkaSecurity } from '../connect/security.ts';
import { Session } from '../connect/session.ts';
import type { BrokerAddress, KafkaRoute, TargetOptions } from '../connect/target.ts';
import { wholeNumber } from '../terminal/arguments.ts';
import type { KafkaError, TopicClient } from './kafka.ts';

const CREATION_POLLS = 40;

export interface KafkaOptions extends TargetOptions {
  readonly bootstrap?: string;
  readonly listener: string;
  readonly timeout: number;
}

export function addKafkaOptions(command: Command): Command {
  return command
    .option('--timeout <seconds>', 'how long to keep trying through a fault', wholeNumber(0, 86_400), 30)
    .optionsGroup('Which cluster:')
    .option('-b, --bootstrap <addresses>', 'host:port of brokers, separated by commas')
    .option('--listener <name>', "the brokers' listener, unless --bootstrap is given", 'CLIENT');
}

/** With `mayCreate`, a missing topic is created if the cluster's auto.create.topics.enable allows it. */
export async function openTopic(topic: string, options: KafkaOptions, mayCreate: boolean): Promise<TopicClient> {
  const security = kafkaSecurity(options);
  const [{ TopicClient }, route] = await Promise.all([import('./kafka.ts'), routeOf(options)]);
  const client = new TopicClient(topic, route, security, options.timeout * 1000);
  for (let polls = 0; ; polls++) {
    const failure = await client.refresh(mayCreate).catch((error: KafkaError) => error);
    if (!failure) return client;
    if (failure.code === 'UNKNOWN_TOPIC_OR_PARTITION') throw new Error(`There is no topic "${topic}".`);
    if (failure.code !== 'LEADER_NOT_AVAILABLE' || polls === CREATION_POLLS) throw failure;
    await sleep(250);
  }
}

async function routeOf(options: KafkaOptions): Promise<KafkaRoute> {
  if (options.bootstrap !== undefined) {
    const { url, dataDir, cluster, namespace, context, kubeconfig } = options;
    if ((url ?? dataDir ?? cluster ?? namespace ?? context ?? kubeconfig) !== undefined) {
      throw new Error('Name the cluster in one way only: --bootstrap needs no other.');
    }
    return { bootstrap: options.bootstrap.split(',').map(parseAddress) };
  }
  const target = await findTarget(options);
  if (target.kafkaRoute !== undefined) return target.kafkaRoute(options.listener);
  const session = new Session(target, options);
  await session.connect();
  const bootstrap = (await session.admin.brokers()).flatMap(({ id, listeners }) => {
    const address = listeners[options.listener.toUpperCase()];
    return address === undefined ? [] : [{ nodeId: id, ...address }];
  });
  if (bootstrap.length === 0) throw new Error(`The brokers have no listener ${options.listener}.`);
  return { bootstrap };
}

function parseAddress(text: string): BrokerAddress {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text.trim()) ?? [];
  const host = bracketed ?? plain;
  if (host !== undefined && Number(port) <= 65535) return { host, port: Number(port) };
  throw new Error(`--bootstrap takes addresses such as 127.0.0.1:9092, not "${text}".`);
}
