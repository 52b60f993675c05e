import { type Command, InvalidArgumentError, Option } from 'commander';
import { addKafkaSecurityOptions } from '../connect/security.ts';
import { formatRecords } from '../records/format.ts';
import { addKafkaOptions, type KafkaOptions, openTopic } from '../records/open-topic.ts';
import type { Positions } from '../records/reader.ts';
import type { Start } from '../records/starts.ts';
import { remark } from '../terminal/output.ts';
import { checkPartition } from './chosen-partitions.ts';
import { type CommonOptions, index, onCluster, positive, separator } from './define.ts';

interface ConsumeOptions extends CommonOptions, KafkaOptions {
  readonly from?: Start;
  readonly partition?: number;
  readonly group?: string;
  readonly resetGroup?: boolean;
  readonly uncommitted?: boolean;
  readonly exitAtEnd?: boolean;
  readonly maxRecords?: number;
  readonly keySeparator?: string;
}

export function addConsume(program: Command): void {
  const from = new Option(
    '--from <start>',
    'beginning (default), end, an offset, -N for the last N of each partition, or an ISO time',
  );
  const command = program
    .command('consume <topic>')
    .description('print records, one a line')
    .addOption(from.argParser(parseStart))
    .option('-p, --partition <number>', 'read only this one', index)
    .option('-e, --exit-at-end', 'do not wait for new records')
    .option('--max-records <count>', 'end after this many', positive)
    .option('-k, --key-separator <text>', 'print the key and this text (\\t is a tab) before each value', separator)
    .option('--uncommitted', 'also print the records of open and aborted transactions')
    .option('-g, --group <id>', "go on from this group's offsets, and commit what is printed")
    .option('--reset-group', "move the group's offsets to --from first");
  onCluster(addKafkaSecurityOptions(addKafkaOptions(command)), [
    'consume orders --exit-at-end',
    'consume orders --from -10 -o json',
    'consume orders --group audit --max-records 100',
  ]).action(consume);
}

function parseStart(text: string): Start {
  if (text === 'beginning' || text === 'end') return text;
  if (/^-?\d{1,19}$/.test(text)) return BigInt(text);
  if (/^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text) >= 0) return new Date(text);
  throw new InvalidArgumentError('Expected beginning, end, an offset, -N, or a time such as 2030-01-31T12:00Z.');
}

async function consume(topic: string, options: ConsumeOptions): Promise<void> {
  if (options.resetGroup && (options.group === undefined || options.from === undefined)) {
    throw new Error('--reset-group needs --group, and --from to say where that group starts.');
  }
  const [client, { LATEST, offsetsAt, RecordReader }, { GroupOffsets }, { startsOf }] = await Promise.all([
    openTopic(topic, options, false),
    import('../records/reader.ts'),
    import('../records/group-offsets.ts'),
    import('../records/starts.ts'),
  ]);
  checkPartition(topic, client.leaders.length, options.partition);
  const partitions = options.partition === undefined ? [...client.leaders.keys()] : [options.partition];
  const isolation = options.uncommitted ? 'uncommitted' : 'committed';
  const group = options.group === undefined ? undefined : new GroupOffsets(client, options.group);
  const committed: Positions = (options.resetGroup ? undefined : await group?.committed(partitions)) ?? new Map();
  if (committed.size > 0 && options.from !== undefined) {
    throw new Error(
      `Group ${options.group} has offsets in ${topic}, and --from would move them. Leave out --from to go on from them, ` +
        'leave out --group to keep them as they are, or add --reset-group to move them.',
    );
  }
  const ends = await offsetsAt(client, partitions, LATEST, isolation);
  const starts = new Map([...(await startsOf(client, options.from ?? 'beginning', ends, isolation)), ...committed]);
  // It fails now, with nothing printed, if the group has members.
  await group?.commit(starts);

  const reader = new RecordReader(client, starts, {
    isolation,
    ends: options.exitAtEnd ? ends : undefined,
    takesNewPartitions: options.partition === undefined && !options.exitAtEnd,
    onGap: (partition, from, to) => remark(`${topic}/${partition} no longer has offsets ${from} to ${to - 1n}.`),
  });
  let left = options.maxRecords ?? Number.POSITIVE_INFINITY;
  for await (const { records, reached } of reader.read()) {
    await print(formatRecords(records.slice(0, left), { ...options, isTerminal: process.stdout.isTTY === true }));
    // A partition's first record that was not printed is where the group goes on.
    const unprinted = records.slice(left).map(({ partition, offset }) => [partition, offset] as const);
    await group?.commit(new Map([...reached, ...unprinted.reverse()]));
    left -= records.length;
    if (left <= 0) return;
  }
}

/** Resolves once the output has taken it, so a slow reader slows the fetching. A failed write ends the process. */
function print(bytes: Buffer): Promise<void> {
  return new Promise((resolve) => process.stdout.write(bytes, (error) => error ?? resolve()));
}
