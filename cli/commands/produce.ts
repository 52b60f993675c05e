import { open } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import type { Compression } from '../../broker/protocol/records/compression.ts';
import { addKafkaSecurityOptions } from '../connect/security.ts';
import { linesOf, wholeOf } from '../records/lines.ts';
import { addKafkaOptions, type KafkaOptions, openTopic } from '../records/open-topic.ts';
import type { NewRecord, Partitioner } from '../records/partitioners.ts';
import type { Acks } from '../records/writer.ts';
import { remark, show } from '../terminal/output.ts';
import { counted } from '../terminal/text.ts';
import { checkPartition } from './chosen-partitions.ts';
import { type CommonOptions, index, onCluster, separator } from './define.ts';

const READ_BYTES = 256 * 1024;

interface ProduceOptions extends CommonOptions, KafkaOptions {
  readonly filename?: string;
  readonly keySeparator?: string;
  readonly whole?: boolean;
  readonly partition?: number;
  readonly partitioner: string;
  readonly compression: Compression;
  readonly acks: Acks;
}

export function addProduce(program: Command): void {
  const command = program
    .command('produce <topic>')
    .description('write each line of the input as a record')
    .option('-f, --filename <path>', 'read this file, not the standard input')
    .option('-k, --key-separator <text>', 'each line is a key, this text (\\t is a tab), and a value', separator)
    .addOption(new Option('--whole', 'write all the input as one record, byte for byte').conflicts('keySeparator'))
    .option(
      '--partitioner <name>',
      'key (as Java; round-robin without keys), round-robin, random or ./module.js',
      'key',
    )
    .addOption(
      new Option('-p, --partition <number>', 'write all to this one').argParser(index).conflicts('partitioner'),
    )
    .addOption(
      new Option('--compression <codec>', 'of batches')
        .choices(['none', 'gzip', 'snappy', 'lz4', 'zstd'])
        .default('none'),
    )
    .addOption(new Option('--acks <count>', 'only all cannot lose a write').choices(['all', '1', '0']).default('all'));
  onCluster(addKafkaSecurityOptions(addKafkaOptions(command)), [
    'produce orders -f orders.jsonl --compression zstd',
    'produce prices --key-separator = < prices.txt',
    'produce orders --partitioner ./by-region.js',
  ]).action(produce);
}

async function produce(topic: string, options: ProduceOptions): Promise<void> {
  const [{ loadPartitioner }, { RecordWriter }] = await Promise.all([
    import('../records/partitioners.ts'),
    import('../records/writer.ts'),
  ]);
  const { partition } = options;
  const partitioner: Partitioner =
    partition === undefined ? await loadPartitioner(options.partitioner) : () => partition;
  const input = await inputOf(options);
  const client = await openTopic(topic, options, true);
  checkPartition(topic, client.leaders.length, partition);
  if (input === process.stdin && process.stdin.isTTY)
    remark(`Type ${options.whole ? 'the record' : 'one record a line'}. Ctrl-D ends.`);

  const writer = new RecordWriter(client, options.acks, options.compression);
  const total = (): number => Object.values(writer.written).reduce((sum, count) => sum + count, 0);
  const verb = options.acks === '0' ? 'Sent' : 'Wrote';
  let lineNumber = 0;
  try {
    for await (const lines of options.whole ? wholeOf(input) : linesOf(input)) {
      const records = [];
      try {
        for (const line of lines) {
          const record = recordOf(line, ++lineNumber, options.keySeparator);
          records.push({ ...record, partition: await partitioner({ topic, ...record }, client.leaders.length) });
        }
      } finally {
        // So that a bad line is exactly where the input must be taken up again.
        await writer.write(records);
      }
    }
  } catch (error) {
    throw new Error(`${(error as Error).message}\n${verb} ${counted(total(), 'record')} before that.`);
  }
  const partitions = Object.entries(writer.written).map(([each, records]) => ({ partition: Number(each), records }));
  show(options, { topic, records: total(), partitions }, ({ topic, records }) => [
    `${verb} ${counted(records, 'record')} to ${counted(partitions.length, 'partition')} of ${topic}.`,
  ]);
}

async function inputOf({ filename }: ProduceOptions): Promise<AsyncIterable<Buffer>> {
  if (filename === undefined || filename === '-') return process.stdin;
  const file = await open(filename).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${filename}: ${error.code}`);
  });
  if ((await file.stat()).isDirectory()) throw new Error(`${filename} is a folder.`);
  return file.createReadStream({ highWaterMark: READ_BYTES });
}

function recordOf(line: Buffer, lineNumber: number, keySeparator: string | undefined): NewRecord {
  if (keySeparator === undefined) return { key: null, value: line };
  const at = line.indexOf(keySeparator);
  if (at < 0) throw new Error(`Line ${lineNumber} has no key separator ${JSON.stringify(keySeparator)}.`);
  return { key: line.subarray(0, at), value: line.subarray(at + Buffer.byteLength(keySeparator)) };
}
