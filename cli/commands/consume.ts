import { type Command, InvalidArgumentError, Option } from 'commander';
import { addKafkaSecurityOptions } from '../connect/security.ts';
import { formatRecords } from '../records/format.ts';
import type { TopicClient } from '../records/kafka.ts';
import { addKafkaOptions, type KafkaOptions, openTopic } from '../records/open-topic.ts';
import type { Positions } from '../records/reader.ts';
import { remark } from '../terminal/output.ts';
import { checkPartition } from './chosen-partitions.ts';
import { type CommonOptions, index, onCluster, positive, separator } from './define.ts';

/** A number below zero counts back from the end. */
type Start = 'beginning' | 'end' | bigint | Date;

interface ConsumeOptions extends CommonOptions, KafkaOptions {
  readonly from: Start;
  readonly partition?: number;
  readonly group?: string;
  readonly exitAtEnd?: boolean;
  readonly maxRecords?: number;
  readonly keySeparator?: string;
}

export function addConsume(program: Command): void {
  const from = new Option(
    '--from <start>',
    'beginning, end, an offset, -N for the last N of each partition, or an ISO time',
  );
  const command = program
    .command('consume <topic>')
    .description('print records, one a line')
    .addOption(from.argParser(parseStart).default('beginning'))
    .option('-p, --partition <number>', 'read only this one', index)
    .option('-e, --exit-at-end', 'do not wait for new records')
    .option('--max-records <count>', 'end after this many', positive)
    .option('-k, --key-separator <text>', 'print the key and this text (\\t is a tab) before each value', separator)
    .option('-g, --group <id>', "go on from this group's offsets, and commit what is printed");
  onCluster(addKafkaSecurityOptions(addKafkaOptions(command)), [
    'consume orders --exit-at-end',
    'consume orders --from -10 -o json',
    'consume orders --group audit --max-records 100',
  ]).action(consume);
}

function parseStart(text: string): Start {
  if (text === 'beginning' || text === 'end') return text;
  if (/^-?\d{1,18}$/.test(text)) return BigInt(text);
  if (/^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text) >= 0) return new Date(text);
  throw new InvalidArgumentError('Expected beginning, end, an offset, -N, or a time such as 2030-01-31T12:00Z.');
}

async function consume(topic: string, options: ConsumeOptions): Promise<void> {
  const [client, { LATEST, offsetsAt, RecordReader }, { GroupOffsets }] = await Promise.all([
    openTopic(topic, options, false),
    import('../records/reader.ts'),
    import('../records/group-offsets.ts'),
  ]);
  checkPartition(topic, client.leaders.length, options.partition);
  const partitions = options.partition === undefined ? [...client.leaders.keys()] : [options.partition];
  const group = options.group === undefined ? undefined : new GroupOffsets(client, options.group);
  const ends = await offsetsAt(client, partitions, LATEST);
  const starts = new Map([
    ...(await startsOf(client, options.from, ends)),
    ...((await group?.committed(partitions)) ?? []),
  ]);
  // It fails now, with nothing printed, if the group has members.
  await group?.commit(starts);

  const reader = new RecordReader(client, starts, options.exitAtEnd ? ends : undefined, (partition, from, to) =>
    remark(`${topic}/${partition} no longer has offsets ${from} to ${to - 1n}.`),
  );
  let left = options.maxRecords ?? Number.POSITIVE_INFINITY;
  for await (const fetched of reader.read()) {
    const records = fetched.slice(0, left);
    await print(formatRecords(records, { ...options, isTerminal: process.stdout.isTTY === true }));
    await group?.commit(new Map(records.map(({ partition, offset }) => [partition, offset + 1n])));
    left -= records.length;
    if (left === 0) return;
  }
}

async function startsOf(client: TopicClient, from: Start, ends: Positions): Promise<Positions> {
  if (from === 'end') return ends;
  const { EARLIEST, offsetsAt } = await import('../records/reader.ts');
  const found = await offsetsAt(client, [...ends.keys()], from instanceof Date ? BigInt(from.getTime()) : EARLIEST);
  const startOf = (first: bigint, end: bigint): bigint => {
    if (typeof from !== 'bigint') return first < 0n ? end : first;
    const wanted = from < 0n ? end + from : from;
    return wanted < first ? first : wanted > end ? end : wanted;
  };
  return new Map([...ends].map(([partition, end]) => [partition, startOf(found.get(partition) ?? 0n, end)]));
}

/** Resolves once the output has taken it, so a slow reader slows the fetching. A failed write ends the process. */
function print(bytes: Buffer): Promise<void> {
  return new Promise((resolve) => process.stdout.write(bytes, (error) => error ?? resolve()));
}
