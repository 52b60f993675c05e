import { type System, withTopic } from './systems.ts';
import type { Row, Target } from './table.ts';

export type Answer = Record<string, number>;

export interface Pace {
  readonly seconds: number;
  /** For latency. */
  readonly recordsPerSecond: number;
}

export interface Workload {
  run(system: System, topic: string, pace: Pace): Promise<Answer>;
  rows(answer: Answer): Row[];
}

export const LARGE = { recordBytes: 1000, producer: { 'batch.size': 128 * 1024 } };
const BACKLOG_RECORDS = 500_000;

function gigabytes({ records }: Answer, recordBytes: number): number {
  return (records * recordBytes) / 1e9;
}

function byteRows(name: string, recordBytes: number, speed: Target, cpu?: Target): Workload['rows'] {
  return (answer) => [
    { name, unit: 'MB/s', value: (1000 * gigabytes(answer, recordBytes)) / answer.seconds, target: speed },
    { name, unit: 'CPU s/GB', value: answer.brokerCpuSeconds / gigabytes(answer, recordBytes), target: cpu },
  ];
}

/** A reader stops at the count that it expects, so it would miss a duplicate at the very end. */
async function holdingJust(system: System, topic: string, answer: Answer): Promise<Answer> {
  const sent = answer.records + (answer.untimedRecords ?? 0);
  const { records } = await system.ask('awaitInSync', { topic });
  if (records !== sent) throw new Error(`${sent} records were sent, and the topic holds ${records}`);
  return answer;
}

/** Produces, and then reads every record back. */
export async function produceAndCheck(system: System, topic: string, order: object, command = 'produce') {
  const answer = await system.ask(command, { topic, ...order });
  await system.ask('consume', { topic, records: answer.records + (answer.untimedRecords ?? 0) });
  return holdingJust(system, topic, answer);
}

function small(name: string, producer: object): Workload {
  return {
    run: (system, topic, { seconds }) => produceAndCheck(system, topic, { recordBytes: 100, producer, seconds }),
    rows: byteRows(name, 100, { atLeast: 1.2 }),
  };
}

const ONE_BY_ONE = { recordBytes: 100, producers: 100, producer: { 'linger.ms': 0 } };

/** In the order in which they run. */
export const WORKLOADS: Record<string, Workload> = {
  large: {
    run: (system, topic, { seconds }) => produceAndCheck(system, topic, { ...LARGE, seconds }),
    rows: byteRows('produce 1 KB records in 128 KiB batches', LARGE.recordBytes, { atLeast: 1.2 }, { atMost: 0.8 }),
  },
  small: small('produce 100 B records', {}),
  lz4: small('produce 100 B records, lz4', { 'compression.type': 'lz4' }),
  zstd: small('produce 100 B records, zstd', { 'compression.type': 'zstd' }),
  single: {
    run: (system, topic, { seconds }) => produceAndCheck(system, topic, { ...ONE_BY_ONE, seconds }, 'produceOneByOne'),
    rows: (answer) => {
      const name = '100 producers, one record a request';
      return [
        { name, unit: 'records/s', value: answer.records / answer.seconds, target: { atLeast: 1.2 } },
        { name, unit: 'CPU s/GB', value: answer.brokerCpuSeconds / gigabytes(answer, ONE_BY_ONE.recordBytes) },
      ];
    },
  },
  tls: {
    run(system, topic, { seconds }) {
      const producer = { ...LARGE.producer, ...system.tlsClient };
      return produceAndCheck(system, topic, { ...LARGE, producer, seconds });
    },
    rows: byteRows('produce over TLS', LARGE.recordBytes, { atLeast: 1 }),
  },
  tail: {
    run: async (system, topic, { seconds }) =>
      holdingJust(system, topic, await system.ask('consumeTail', { topic, ...LARGE, seconds })),
    rows: byteRows('consume from the tail', LARGE.recordBytes, { atLeast: 1 }, { atMost: 1 }),
  },
  backlog: {
    async run(system, topic, { seconds }) {
      const { records } = await system.ask('produce', { topic, ...LARGE, records: BACKLOG_RECORDS });
      return system.ask('consumeBacklog', { topic, records, groups: 3, seconds });
    },
    rows: byteRows('consume a backlog with three groups', LARGE.recordBytes, { atLeast: 1 }, { atMost: 1 }),
  },
  latency: {
    run: async (system, topic, { seconds, recordsPerSecond }) =>
      holdingJust(
        system,
        topic,
        await system.ask('latency', { topic, ...LARGE, seconds: 2 * seconds, recordsPerSecond }),
      ),
    rows: (answer) => [
      { name: 'end-to-end latency', unit: 'p50 ms', value: answer.p50Ms },
      { name: 'end-to-end latency', unit: 'p99 ms', value: answer.p99Ms, target: { atMost: 0.5 } },
      { name: 'end-to-end latency', unit: 'p99.9 ms', value: answer.p999Ms, target: { atMost: 0.5 } },
      {
        name: 'end-to-end latency',
        unit: 'CPU s/GB',
        value: answer.brokerCpuSeconds / gigabytes(answer, LARGE.recordBytes),
      },
    ],
  },
};

export function runWorkload(system: System, workload: Workload, pace: Pace): Promise<Answer> {
  return withTopic(system, (topic) => workload.run(system, topic, pace));
}
