import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { batchOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { finished } from '../../support/finished.ts';
import { WireTopic } from '../../support/wire-topic.ts';

const LINE_INTERVAL_MS = 20;

export const SETTINGS = {
  'group.initial.rebalance.delay.ms': 0,
  'offsets.topic.num.partitions': 3,
  'transaction.state.log.num.partitions': 3,
};

/** Three brokers that stop with the test. */
export async function startCluster(): Promise<DevCluster> {
  const cluster = await DevCluster.start({ settings: SETTINGS });
  onTestFinished(() => cluster.stop());
  return cluster;
}

/** Each broker leads one partition at first. */
export function spreadTopic({ ports, ids }: DevCluster, name: string): Promise<WireTopic> {
  return WireTopic.create(ports, name, { replicas: ids.map((first) => ids.map((id) => (first + id) % ids.length)) });
}

export function spawnReader({ bootstrap }: DevCluster, topic: string, isolation: string, ...args: string[]) {
  const settings = [`isolation.level=${isolation}`, 'fetch.wait.max.ms=100', 'fetch.error.backoff.ms=100'];
  return spawn('kcat', [
    '-C',
    '-quE',
    '-b',
    bootstrap,
    '-t',
    topic,
    ...settings.flatMap((each) => ['-X', each]),
    ...args,
  ]);
}

/** All that a consumer with read_committed gets now. */
export async function readCommitted(cluster: DevCluster, topic: string, format = '%s'): Promise<string[]> {
  const { stdout } = await finished(spawnReader(cluster, topic, 'read_committed', '-e', '-f', `${format}\n`));
  return stdout.split('\n').slice(0, -1);
}

/** Writes lines to the three partitions in turn, each exactly once whichever brokers are up, until it is stopped. */
export class LineWriter {
  readonly lines: string[] = [];
  readonly #topic: WireTopic;
  readonly #writing: Promise<void>;
  #isStopped = false;

  constructor(topic: WireTopic, lineOf: (number: number) => string) {
    this.#topic = topic;
    this.#writing = this.#writeUntilStopped(lineOf);
    onTestFinished(() => this.#stop());
  }

  /** Ends every partition with the line. */
  async finish(lastLine: string): Promise<void> {
    await this.#stop();
    for (let partition = 0; partition < 3; partition++) await this.#write(lastLine);
  }

  #stop(): Promise<void> {
    this.#isStopped = true;
    return this.#writing;
  }

  async #writeUntilStopped(lineOf: (number: number) => string): Promise<void> {
    while (!this.#isStopped) {
      await this.#write(lineOf(this.lines.length));
      await sleep(LINE_INTERVAL_MS);
    }
  }

  async #write(line: string): Promise<void> {
    const [partition, baseSequence] = [this.lines.length % 3, Math.floor(this.lines.length / 3)];
    const batch = batchOf([line], { producerId: 2 ** 40, producerEpoch: 0, baseSequence, timestampMs: Date.now() });
    let broker = partition;
    await eventually(
      async () => (await this.#topic.produce(batch, { partition, broker: broker++ % 3 })).errorCode === 0,
    );
    this.lines.push(line);
  }
}
