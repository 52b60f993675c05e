import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import { run, until } from './bed.ts';

const PERIOD_MS = 100;
const RECORDS_PER_PERIOD = 24;
const PADDING = '.'.repeat(100);
/** By default librdkafka waits 60 s on a lost node, and 30 s on the address of a Pod that has been replaced. */
export const PROMPT = [
  'socket.timeout.ms=5000',
  'socket.connection.setup.timeout.ms=3000',
  'reconnect.backoff.max.ms=1000',
];
const RETRYING = ['enable.idempotence=true', ...PROMPT];
const CHATTER =
  /^% (Setting producer input buffer|Enable message offset reporting|Reached end of topic|Reading configuration)/;
/**
 * A proxy accepts a connection to a broker that is down, and closes it in the TLS handshake. librdkafka passes that on
 * as a consumer's error. An application polls on, but kcat exits at any such error, even with -E.
 */
const CLOSED_BY_PROXY = /^% ERROR: Consumer error: FindCoordinator response error: Local: SSL error/;

export interface TopicAddress {
  readonly bootstrap: string;
  readonly topic: string;
  /** For kcat, such as those that log in. */
  readonly flags?: readonly string[];
}

type WriterTarget = TopicAddress & { readonly partitions: number };

function target({ bootstrap, topic, flags = [] }: TopicAddress): string[] {
  return [...flags, '-b', bootstrap, '-t', topic];
}

/** Rejects unless every record is acknowledged. */
export async function write(address: TopicAddress, values: readonly string[]): Promise<void> {
  // Otherwise a quick burst would all go to one partition.
  const spread = 'sticky.partitioning.linger.ms=0';
  const settings = ['acks=all', 'message.timeout.ms=60000', spread, ...RETRYING].flatMap((each) => ['-X', each]);
  // -E, because a Service that was just made refuses connections for a moment.
  await run('kcat', ['-P', '-E', ...target(address), ...settings], { input: `${values.join('\n')}\n` });
}

/** Each partition's records are in their order. */
export async function readAll(address: TopicAddress, format = '%s'): Promise<string[]> {
  const { stdout } = await run('kcat', ['-C', ...target(address), '-o', 'beginning', '-e', '-f', `${format}\n`]);
  return stdout.split('\n').slice(0, -1);
}

function start(args: string[]): ChildProcessWithoutNullStreams {
  const child = spawn('kcat', args);
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

/** Writes numbered records with acks=all, until it is finished or the test ends. */
export class Writer {
  /** All that kcat printed beside its acknowledgements. */
  readonly complaints: string[] = [];
  readonly #address: WriterTarget;
  readonly #name: string;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<unknown>;
  readonly #timer: NodeJS.Timeout;
  readonly #acknowledged: { partition: number; offset: number }[] = [];
  #sent = 0;

  /** `name` tells its records from those of other writers. */
  constructor(address: WriterTarget, name: string, settings: readonly string[] = RETRYING) {
    this.#address = address;
    this.#name = name;
    const flags = ['acks=all', ...settings].flatMap((setting) => ['-X', setting]);
    this.#child = start(['-P', ...target(address), '-K', ':', '-E', '-vv', ...flags]);
    this.#closed = once(this.#child, 'close');
    // If it dies, its exit status says so.
    this.#child.stdin.on('error', () => {});
    createInterface(this.#child.stderr).on('line', (line) => this.#note(line));
    this.#timer = setInterval(() => this.#send(), PERIOD_MS);
    onTestFinished(() => clearInterval(this.#timer));
  }

  get sent(): number {
    return this.#sent;
  }

  /** Waits until it has caught up, and then until every partition has acknowledged something more. */
  async progress(): Promise<void> {
    const sent = this.#sent;
    await until(() => {
      const advanced = new Set(this.#acknowledged.slice(sent).map(({ partition }) => partition));
      expect(advanced.size, this.complaints.join('\n')).toBe(this.#address.partitions);
    });
  }

  /** Ends the writing, and demands every record: once, in order, and at the offset that was acknowledged. */
  async finishAndVerify(): Promise<void> {
    clearInterval(this.#timer);
    this.#child.stdin.end();
    await this.#closed;
    expect(this.#child.exitCode, this.complaints.join('\n')).toBe(0);
    expect(this.#acknowledged.length).toBe(this.#sent);

    const found = (await readAll(this.#address, '%p %o %s'))
      .map((line) => line.split(' '))
      .filter(([, , name]) => name === this.#name)
      .map(([partition, offset, , number]) => ({ place: `${partition} ${offset}`, partition, number: Number(number) }));
    const places = this.#acknowledged.map(({ partition, offset }) => `${partition} ${offset}`);
    expect(found.map(({ place }) => place).sort()).toEqual(places.sort());
    const numbers = (records: typeof found): number[] => records.map(({ number }) => number);
    const ascending = (a: number, b: number): number => a - b;
    expect(numbers(found).sort(ascending)).toEqual([...Array(this.#sent).keys()]);
    for (const partition of new Set(found.map((record) => record.partition))) {
      const inPartition = numbers(found.filter((record) => record.partition === partition));
      expect(inPartition).toEqual(inPartition.toSorted(ascending));
    }
  }

  #send(): void {
    for (let count = 0; count < RECORDS_PER_PERIOD; count++, this.#sent++) {
      this.#child.stdin.write(`${this.#sent}:${this.#name} ${this.#sent} ${PADDING}\n`);
    }
  }

  #note(line: string): void {
    if (CHATTER.test(line)) return;
    const [, partition, offset] = /^% Message delivered to partition (\d+) \(offset (\d+)\)/.exec(line) ?? [];
    if (partition === undefined) this.complaints.push(line);
    else this.#acknowledged.push({ partition: Number(partition), offset: Number(offset) });
  }
}

/** Follows all partitions, alone or in a consumer group, and counts one writer's records, until the test ends. */
export class Reader {
  readonly complaints: string[] = [];
  readonly #numbers = new Set<string | undefined>();
  #child: ChildProcessWithoutNullStreams;

  constructor(address: TopicAddress, writer: string, group?: string) {
    const settings = ['auto.offset.reset=earliest', ...PROMPT].flatMap((setting) => ['-X', setting]);
    this.#follow(
      writer,
      group === undefined
        ? ['-C', ...target(address), '-o', 'beginning', '-u']
        : [...(address.flags ?? []), '-b', address.bootstrap, '-G', group, '-u', '-E', ...settings, address.topic],
    );
    onTestFinished(() => {
      this.#child.removeAllListeners('close').kill('SIGKILL');
    });
  }

  #follow(writer: string, args: string[]): void {
    const child = spawn('kcat', args);
    this.#child = child;
    createInterface(child.stdout).on('line', (line) => {
      if (line.startsWith(`${writer} `)) this.#numbers.add(line.split(' ')[1]);
    });
    createInterface(child.stderr).on('line', (line) => {
      if (!CHATTER.test(line)) this.complaints.push(line);
    });
    const earlier = this.complaints.length;
    child.on('close', () => {
      if (this.complaints.slice(earlier).some((line) => CLOSED_BY_PROXY.test(line))) this.#follow(writer, args);
    });
  }

  async reach(count: number): Promise<void> {
    await until(() => expect(this.#numbers.size, this.complaints.join('\n')).toBeGreaterThanOrEqual(count));
  }
}

/** Runs a change under an acks=all producer and a consumer group, and demands that neither misses a record. */
export async function underTraffic(address: WriterTarget, name: string, change: () => Promise<void>): Promise<void> {
  const writer = new Writer(address, name);
  const reader = new Reader(address, name, name);
  await writer.progress();
  await reader.reach(writer.sent);
  await change();
  await writer.progress();
  await writer.finishAndVerify();
  await reader.reach(writer.sent);
}
