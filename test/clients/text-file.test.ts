import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { codecIdOf } from '../../broker/protocol/records/batch-header.ts';
import { COMPRESSIONS, type Compression } from '../../broker/protocol/records/compression.ts';
import { splitBatches } from '../support/batches.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { finished } from '../support/finished.ts';
import { compiledJava, oldClientClassPath, runKafkaTool, SMALL_JVM } from '../support/kafka-tools.ts';
import { WireTopic } from '../support/wire-topic.ts';

const LINES = 100_000;
const REPLICAS = [0, 1, 2, 3, 4, 5].map((partition) => [0, 1, 2].map((place) => (partition + place) % 3));

/** Real source text. Each line is keyed by the name of its file, so the order within a key is the order of a file. */
function sourceLines(minCount: number): string[] {
  const lines: string[] = [];
  for (const library of ['@types/node', 'kafkajs/src', 'fastify', 'zod/src']) {
    const folder = join(import.meta.dirname, '../../node_modules', library);
    for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
      if (lines.length >= minCount) return lines;
      if (!/\.(ts|js|md)$/.test(name)) continue;
      // kcat would send an empty line as null.
      const content = readFileSync(join(folder, name), 'utf8')
        .split(/[\r\n]+/)
        .filter(Boolean);
      lines.push(...content.map((line) => `${library}/${name}\t${line}`));
    }
  }
  throw new Error(`found only ${lines.length} lines`);
}

const text = sourceLines(LINES);
let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ settings: { 'group.initial.rebalance.delay.ms': 0 } });
});

afterAll(() => cluster?.stop());

const kcat = (args: string[], input?: string) => finished(spawn('kcat', ['-b', cluster.bootstrap, ...args]), { input });
const create = (name: string, config = {}) => WireTopic.create(cluster.ports, name, { replicas: REPLICAS, config });
const asInput = (lines: string[]) => `${lines.join('\n')}\n`;

async function readWithKcat(topic: string): Promise<string> {
  const options = ['-o', 'beginning', '-e', '-q', '-K', '\t', '-X', 'check.crcs=true', '-X', 'fetch.wait.max.ms=20'];
  return (await kcat(['-C', '-t', topic, ...options])).stdout;
}

/** The count, and a digest that keeps the order within each key and no other. */
function summary(output: string): { lines: number; digest: string } {
  const lines = output
    .split('\n')
    .slice(0, -1)
    .map((line) => ({ key: line.slice(0, line.indexOf('\t')), line }));
  const hash = createHash('sha256');
  for (const { line } of lines.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))) hash.update(`${line}\n`);
  return { lines: lines.length, digest: hash.digest('hex') };
}

function expectIdenticalReplicas(topic: string, compression: Compression): void {
  const codecs = REPLICAS.flatMap((replicas, partition) => {
    const copies = replicas.map((id) => {
      const folder = join(cluster.logDirectory(id), `${topic}-${partition}`);
      return readdirSync(folder)
        .filter((name) => name.endsWith('.log'))
        .sort()
        .map((name) => ({ name, bytes: readFileSync(join(folder, name)) }));
    });
    const [leader, ...followers] = copies.map((files) =>
      files.map(({ name, bytes }) => [name, createHash('sha256').update(bytes).digest('hex')]),
    );
    expect(followers).toEqual([leader, leader]);
    return (copies[0] ?? []).flatMap(({ bytes }) => splitBatches(bytes)).map((batch) => COMPRESSIONS[codecIdOf(batch)]);
  });
  // librdkafka leaves a batch plain if compression would not shrink it.
  expect(new Set([...codecs, 'none'])).toEqual(new Set([compression, 'none']));
}

const wholeText = summary(asInput(text));

const PRODUCERS = {
  kcat: (topic: string, compression: Compression) =>
    kcat(['-P', '-t', topic, '-K', '\t', '-z', compression], asInput(text)),
  java(topic: string, compression: Compression) {
    const args = [cluster.bootstrap, topic, compression];
    return runKafkaTool('ProduceLines', args, {
      input: asInput(text),
      classPath: compiledJava(join(import.meta.dirname, 'java')),
    });
  },
};

for (const [client, produce] of Object.entries(PRODUCERS)) {
  test.each(COMPRESSIONS)(`${client} writes a text file with the codec %s`, async (compression) => {
    const { name } = await create(`${client}-${compression}`);
    await produce(name, compression);
    expect(summary(await readWithKcat(name))).toEqual(wholeText);
    expectIdenticalReplicas(name, compression);
  });
}

test("kcat and Java's consumer read what the broker recompressed", async () => {
  const lines = text.slice(0, 20_000);
  for (const compression of COMPRESSIONS.slice(1)) {
    const { name } = await create(`recompressed-${compression}`, { 'compression.type': compression });
    await kcat(
      ['-P', '-t', name, '-K', '\t', '-z', compression === 'lz4' ? 'gzip' : 'lz4'],
      asInput(lines.map((line) => `${compression} ${line}`)),
    );
    expect(summary(await readWithKcat(name))).toEqual(summary(asInput(lines.map((line) => `${compression} ${line}`))));
    expectIdenticalReplicas(name, compression);
  }
  const all = COMPRESSIONS.slice(1).flatMap((compression) => lines.map((line) => `${compression} ${line}`));
  const { stdout } = await runKafkaTool('org.apache.kafka.tools.consumer.ConsoleConsumer', [
    ...['--bootstrap-server', cluster.bootstrap, '--include', 'recompressed-.*', '--from-beginning'],
    ...['--max-messages', String(all.length), '--formatter-property', 'print.key=true'],
  ]);
  expect(summary(stdout)).toEqual(summary(asInput(all)));
});

test("Kafka 0.10's Java client writes in each of its codecs, and reads that and zstd in a group", async () => {
  const lines = text.slice(0, 20_000);
  const codecs = ['none', 'gzip', 'snappy', 'lz4'] as const;
  for (const compression of [...codecs, 'zstd']) await create(`old-${compression}`);
  await kcat(['-P', '-t', 'old-zstd', '-K', '\t', '-z', 'zstd', '-H', 'dropped=header'], asInput(lines));
  const program = join(import.meta.dirname, 'old-java/OldClient.java');
  const java = spawn('java', [...SMALL_JVM, '-cp', oldClientClassPath('0.10.0.1'), program, cluster.bootstrap]);
  const { stdout } = await finished(java, { input: asInput(lines) });
  const read = [...codecs, 'zstd'].flatMap((compression) => lines.map((line) => `old-${compression} ${line}`));
  expect(summary(stdout)).toEqual(summary(asInput(read)));
  for (const compression of codecs) {
    expect(summary(await readWithKcat(`old-${compression}`))).toEqual(summary(asInput(lines)));
    expectIdenticalReplicas(`old-${compression}`, compression);
  }
  expect(await cluster.metric('tidemark_converted_records_total{api="Produce"}')).toBe(4 * lines.length);
  expect(await cluster.metric('tidemark_converted_records_total{api="Fetch"}')).toBeGreaterThanOrEqual(read.length);
});
