import { expect, onTestFinished, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { DeleteRecords } from '../../../broker/protocol/messages/delete-records.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { TxnOffsetCommit } from '../../../broker/protocol/messages/txn-offset-commit.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { WireTransactions } from '../../support/wire-transactions.ts';

const { NONE, OFFSET_OUT_OF_RANGE } = ErrorCode;
const LARGEST = Number.MAX_SAFE_INTEGER;

test('an offset is kept exactly below 2^53, and refused from there on', async () => {
  const settings = { 'offsets.topic.num.partitions': 1, 'transaction.state.log.num.partitions': 1 };
  const cluster = await DevCluster.start({ brokers: 1, settings });
  onTestFinished(() => cluster.stop());
  const topic = await WireTopic.create(cluster.ports, 'far', { replicas: [[0], [0]] });
  const [port, groupId] = [topic.port(), 'far'];
  const topicsWith = (...offsets: number[]) => [
    {
      name: topic.name,
      topicId: topic.id,
      partitions: offsets.map((committedOffset, partitionIndex) => ({ partitionIndex, committedOffset })),
    },
  ];
  const errorsOf = ({ topics }: { topics: readonly { partitions: readonly { errorCode: number }[] }[] }) =>
    only(topics).partitions.map(({ errorCode }) => errorCode);
  await ask(port, FindCoordinator, { coordinatorKeys: [groupId] });
  await eventually(async () => errorsOf(await ask(port, OffsetCommit, { groupId, topics: topicsWith(5) }))[0] === NONE);
  const transactions = await WireTransactions.start(topic, 'far');
  await transactions.write('a');
  const { transactionalId, producer } = transactions;

  for (const offset of [2 ** 53, 2 ** 53 + 2, 2 ** 63, -(2 ** 53), -(2 ** 63)]) {
    const commit = { groupId, topics: topicsWith(offset, LARGEST) };
    expect(errorsOf(await ask(port, OffsetCommit, commit))).toEqual([OFFSET_OUT_OF_RANGE, NONE]);
    const inTransaction = { ...commit, transactionalId, ...producer };
    expect(errorsOf(await ask(port, TxnOffsetCommit, inTransaction))).toEqual([OFFSET_OUT_OF_RANGE, NONE]);
    expect((await topic.fetch(offset)).errorCode).toBe(OFFSET_OUT_OF_RANGE);
    const deletion = { topics: [{ name: topic.name, partitions: [{ offset }] }] };
    expect(errorsOf(await ask(port, DeleteRecords, deletion))).toEqual([OFFSET_OUT_OF_RANGE]);
  }
  await transactions.end('commit');
  const { groups } = await ask(port, OffsetFetch, { groups: [{ groupId, topics: null }] });
  expect(only(only(groups).topics).partitions.map(({ committedOffset }) => committedOffset)).toEqual([5, LARGEST]);
});
