import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DevCluster } from '../../support/dev-cluster.ts';
import { runKafkaTool } from '../../support/kafka-tools.ts';
import { Side } from '../differential/scenario.ts';
import { TransactionSide } from '../differential/transaction-side.ts';

let cluster: DevCluster;
let txn: TransactionSide;

// One transaction commits, one aborts, and one stays open. Its record is from 1970, so it looks as if it hung.
beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1, settings: { 'transaction.state.log.num.partitions': 1 } });
  txn = await TransactionSide.of(new Side(cluster.ports[0], cluster.logDirectory(0)), 'orders', 2);
  await txn.init('starts');
  for (const commits of [true, false]) {
    await txn.write(`written before ${commits}`);
    await txn.end(`ends with ${commits}`, commits);
  }
  await txn.write('open');
});

afterAll(() => cluster?.stop());

async function transactions(...args: string[]): Promise<string[][]> {
  const all = ['--bootstrap-server', cluster.bootstrap, ...args];
  const { stdout } = await runKafkaTool('org.apache.kafka.tools.TransactionsCommand', all);
  const [, ...rows] = stdout.trimEnd().split('\n');
  return rows.map((row) => row.trim().split(/\s+/));
}

async function dump(partition: string, suffix: string, ...args: string[]): Promise<string> {
  const folder = join(cluster.logDirectory(0), partition);
  const files = readdirSync(folder)
    .sort()
    .flatMap((name) => (name.endsWith(suffix) ? join(folder, name) : []));
  const tool = 'org.apache.kafka.tools.DumpLogSegments';
  const { stdout, stderr } = await runKafkaTool(tool, ['--files', files.join(','), ...args]);
  // Faults are reported here, with an exit status of 0. The tool takes a segment's base offset for a gap.
  expect(stderr.replace(/^Non-consecutive offsets in .*\/0+(\d+)\.log\n {2}-1 is followed by \1\n/gm, '')).toBe('');
  return stdout;
}

test('kafka-transactions lists and describes an open transaction, and does not take it for a hanging one', async () => {
  const producerId = String(txn.producer.producerId);
  const partition = ['--topic', txn.topic.name, '--partition', '0'];
  const time = expect.stringMatching(/^\d+$/);
  expect(await transactions('list')).toEqual([[txn.id, '0', producerId, 'Ongoing']]);
  expect(await transactions('describe', '--transactional-id', txn.id)).toEqual([
    ['0', txn.id, producerId, '2', 'Ongoing', '600000', time, time, `${txn.topic.name}-0`],
  ]);
  expect(await transactions('describe-producers', ...partition)).toEqual([[producerId, '2', '0', '0', '1000', '4']]);
  expect(await transactions('find-hanging', '--broker-id', '0')).toEqual([]);
});

test("kafka-dump-log reads markers, aborted transactions and the coordinator's records", async () => {
  // A clean stop writes the indexes.
  await cluster.down();
  const partition = `${txn.topic.name}-0`;
  const records = await dump(partition, '.log', '--print-data-log');
  expect(records.match(/endTxnMarker: .*/g)).toEqual([
    'endTxnMarker: COMMIT coordinatorEpoch: 0',
    'endTxnMarker: ABORT coordinatorEpoch: 0',
  ]);
  expect((await dump(partition, '.txnindex')).match(/version: .*/g)).toEqual([
    `version: 0 producerId: ${txn.producer.producerId} firstOffset: 2 lastOffset: 3 lastStableOffset: 4`,
  ]);
  const states = await dump('__transaction_state-0', '.log', '--transaction-log-decoder');
  expect(states.match(/(?<="transactionStatus":")\w+/g)?.join(' ')).toBe(
    'Empty Ongoing PrepareCommit CompleteCommit Ongoing PrepareAbort CompleteAbort Ongoing',
  );
  expect(states).toContain(`"transactionalId":"${txn.id}"`);
  expect(states).toContain(`{"topic":"${txn.topic.name}","partitionIds":[0]}`);
});
