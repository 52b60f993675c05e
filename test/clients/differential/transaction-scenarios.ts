import { AddOffsetsToTxn } from '../../../broker/protocol/messages/add-offsets-to-txn.ts';
import { AddPartitionsToTxn } from '../../../broker/protocol/messages/add-partitions-to-txn.ts';
import { DeleteGroups } from '../../../broker/protocol/messages/delete-groups.ts';
import { DescribeTransactions } from '../../../broker/protocol/messages/describe-transactions.ts';
import { EndTxn } from '../../../broker/protocol/messages/end-txn.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { ListTransactions } from '../../../broker/protocol/messages/list-transactions.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { TxnOffsetCommit } from '../../../broker/protocol/messages/txn-offset-commit.ts';
import { batchOf } from '../../support/batches.ts';
import { versionsOf } from '../../support/definitions.ts';
import { GroupSide } from './group-side.ts';
import type { Scenario, Side } from './scenario.ts';
import { type Producer, type Protocol, TransactionSide } from './transaction-side.ts';

export const TRANSACTION_SETTINGS = { 'transaction.state.log.num.partitions': '3' };
/** We keep a timer for each transaction. */
export const KAFKA_TRANSACTION_SETTINGS = { 'transaction.abort.timed.out.transaction.cleanup.interval.ms': '100' };

function inBothProtocols(name: string, story: (txn: TransactionSide, side: Side, protocol: Protocol) => Promise<void>) {
  return async (side: Side) => {
    for (const protocol of [1, 2] as const) {
      await GroupSide.of(side, `${name}-${protocol}`);
      await story(await TransactionSide.of(side, name, protocol), side, protocol);
    }
  };
}

/** Every request that names a producer, in an order in which none changes what the next finds if all are refused. */
async function tryEverything(txn: TransactionSide, who: string, producer: Partial<Producer>): Promise<void> {
  for (const version of [1, 3]) {
    await txn.add(`${who} adds in v${version}`, [1], { ...producer, version });
    await txn.addGroup(`${who} adds a group in v${version}`, { ...producer, version });
  }
  for (const partition of [0, 1]) await txn.send(`${who} writes to ${partition}`, { ...producer, partition });
  await txn.sendOffset(`${who} commits an offset`, 1, producer);
  await txn.end(`${who} commits in v1`, true, { ...producer, version: 1 });
  await txn.end(`${who} commits`, true, producer);
  await txn.end(`${who} aborts`, false, producer);
}

async function fetchOffsets(txn: TransactionSide, label: string): Promise<void> {
  const named = [{ name: txn.topic.name, topicId: txn.topic.id, partitionIndexes: [0, 1] }];
  for (const requireStable of [false, true]) {
    for (const topics of [named, null]) {
      const request = { groups: [{ groupId: txn.id, topics }], requireStable };
      await txn.ask(`${label}, ${topics ? 'named' : 'all'}${requireStable ? ', stable' : ''}`, OffsetFetch, request);
    }
  }
}

export const TRANSACTION_SCENARIOS: Record<string, Scenario> = {
  'commits and aborts': inBothProtocols('ends', async (txn) => {
    await txn.describe('unknown');
    await txn.init('starts');
    await txn.describe('started');
    for (const [round, commits] of [true, false, false, true].entries()) {
      await txn.write(`write ${round}`);
      await txn.write(`another write ${round}`);
      await txn.write(`write ${round} elsewhere`, 1);
      await txn.describe(`open ${round}`);
      await txn.read(`open ${round}`);
      const before = txn.producer;
      await txn.end(`end ${round}`, commits);
      await txn.end(`end ${round} again`, commits, before);
      await txn.end(`end ${round} the other way`, !commits, before);
      await txn.describe(`ended ${round}`);
    }
    for (const offset of [0, 4, 5, 6, 9, 12]) await txn.read(`from ${offset}`, offset);
  }),

  'interleaved transactions': inBothProtocols('first', async (first, side, protocol) => {
    const second = await TransactionSide.of(side, 'second', protocol, first.topic);
    for (const txn of [first, second]) await txn.init('starts');
    await first.topic.produce(batchOf(['plain'], { timestampMs: 500 }));
    for (const txn of [first, second]) await txn.write(`of ${txn.id}`);
    await first.topic.produce(batchOf(['held back'], { timestampMs: 500 }));
    await second.end('aborts', false);
    for (const offset of [0, 1, 3]) await first.read(`the earlier is open, from ${offset}`, offset);
    await second.write('once more');
    await first.end('aborts', false);
    await first.read('the later is open');
    await second.end('commits', true);
    for (const offset of [0, 5]) await first.read(`both have ended, from ${offset}`, offset);
    await first.describe('in the end');
  }),

  'transactions out of order': inBothProtocols('order', async (txn) => {
    await tryEverything(txn, 'an unknown id', {});
    await txn.init('starts');
    await txn.end('commits nothing', true);
    await txn.end('aborts nothing', false);
    await txn.describe('after nothing');
    for (const version of [3, 10, 11]) await txn.send(`writes unannounced in v${version}`, { version });
    for (const version of [0, 3, 4]) await txn.sendOffset(`commits unannounced in v${version}`, 1, { version });
    await txn.send('writes without its id', { transactionalId: null });
    await txn.send('begins at sequence 3', { baseSequence: 3, partition: 1 });
    await txn.write('writes');
    await txn.send('repeats the write', { baseSequence: 0 });
    await txn.send('skips a sequence', { baseSequence: 2 });
    await txn.send('writes outside the transaction', { flags: 0, transactionalId: null });
    const before = txn.producer;
    await txn.end('commits', true);
    await txn.send('writes late', before);
    await txn.sendOffset('commits an offset late', 1, before);
    await txn.end('commits anew', true);
    await txn.end('aborts anew', false);
    await txn.write('goes on');
    await txn.end('commits at last', true);
    await txn.send('repeats a write late', { ...before, baseSequence: 0 });
    await txn.read('in the end');
  }),

  'fenced producers': inBothProtocols('fence', async (txn) => {
    await txn.init('starts');
    const first = txn.producer;
    await txn.write('left open');
    await txn.writeOffset('an offset left open', 5);
    await txn.init('a successor starts');
    await txn.describe('taken over');
    await tryEverything(txn, 'the first', first);
    for (const version of [3, 4]) await txn.init(`the first starts again in v${version}`, { ...first, version });
    await txn.write('of the successor');
    const { producerEpoch } = txn.producer;
    await tryEverything(txn, 'the epoch before', { producerEpoch: producerEpoch - 1 });
    await tryEverything(txn, 'the epoch after', { producerEpoch: producerEpoch + 1 });
    await tryEverything(txn, 'a stranger', { producerId: 888_888 });
    await txn.end('commits', true);
    await txn.read('in the end');
    await fetchOffsets(txn, 'in the end');
  }),

  'raising an epoch': inBothProtocols('raise', async (txn) => {
    await txn.init('names a producer for an unknown id', { producerId: 777_777, producerEpoch: 4 });
    const first = txn.producer;
    await txn.init('raises', first);
    await txn.init('raises again', first);
    await txn.init('raises further', txn.producer);
    await txn.init('raises from two back', first);
    await txn.init('raises from ahead', { ...first, producerEpoch: 9 });
    await txn.init('raises as a stranger', { ...txn.producer, producerId: 888_888 });
    await txn.write('left open');
    const open = txn.producer;
    await txn.init('raises while open', open);
    await txn.init('raises while open, again', open);
    await txn.describe('raised');
    await txn.read('raised');
  }),

  'transactions that time out': inBothProtocols('timeout', async (txn) => {
    for (const transactionTimeoutMs of [-1, 0, 900_001, 900_000])
      await txn.init(`a timeout of ${transactionTimeoutMs}`, { transactionTimeoutMs });
    // Only the request that opens the transaction is sure to be in time.
    await txn.init('starts', { transactionTimeoutMs: 200 });
    await txn.add('opens');
    await txn.until(/CompleteAbort/);
    await txn.describe('timed out');
    const late = txn.producer;
    await tryEverything(txn, 'too late, it', late);
    await txn.init('recovers', late);
    await txn.write('goes on');
    await txn.end('commits', true);
    await txn.read('in the end');
  }),

  'offsets in transactions': inBothProtocols('offsets', async (txn, side) => {
    await txn.init('starts');
    for (const [round, commits] of [false, true, false].entries()) {
      await txn.writeOffset(`offset ${round}`, 10 + round);
      await fetchOffsets(txn, `pending ${round}`);
      await txn.describe(`pending ${round}`);
      await txn.end(`end ${round}`, commits);
      await fetchOffsets(txn, `ended ${round}`);
    }
    const { name, id: topicId } = txn.topic;
    await txn.writeOffset('an offset to be overtaken', 20);
    const plain = { groupId: txn.id, topics: [{ name, topicId, partitions: [{ committedOffset: 21 }] }] };
    await txn.ask('a plain commit', OffsetCommit, plain);
    await txn.end('commits the earlier offset', true);
    await fetchOffsets(txn, 'overtaken');

    await txn.writeOffset('an offset of a group to be deleted', 30);
    await txn.ask('deletes the group', DeleteGroups, { groupsNames: [txn.id] });
    await txn.end('commits for the deleted group', true);
    await fetchOffsets(txn, 'deleted');

    await txn.writeOffset('opens again', 40);
    const partitions = [{ partitionIndex: 9 }, { committedMetadata: 'x'.repeat(5000) }, { partitionIndex: 1 }];
    const missing = { name: 'missing', topicId: side.missingTopic.id, partitions: [{}] };
    await txn.sendOffset('faulty offsets', 0, { topics: [{ name, topicId, partitions }, missing] });
    await txn.end('commits the sound one', true);
    await fetchOffsets(txn, 'the sound one');
  }),

  "members' offsets in transactions": inBothProtocols('members', async (txn, side) => {
    await txn.init('starts');
    await txn.addGroup('adds the group');
    await txn.sendOffset('a generation of no group', 1, { generationIdOrMemberEpoch: 3, memberId: 'a' });
    const group = await GroupSide.of(side, txn.id);
    const { memberId, generationId } = await group.lead('a member', { groupInstanceId: 'instance' });
    const member = { memberId, generationIdOrMemberEpoch: generationId };
    const claims = {
      'the member': member,
      'the instance': { ...member, groupInstanceId: 'instance' },
      nobody: {},
      'another generation': { ...member, generationIdOrMemberEpoch: generationId + 1 },
      'no generation': { memberId },
      'another member': { ...member, memberId: 'other' },
      'no member': { ...member, memberId: '' },
      'a fenced instance': { ...member, memberId: 'other', groupInstanceId: 'instance' },
      'an unknown instance': { ...member, groupInstanceId: 'other' },
    };
    for (const [label, claim] of Object.entries(claims)) await txn.sendOffset(label, label.length, claim);
    await txn.end('commits', true);
    await fetchOffsets(txn, 'committed');
  }),

  async 'versions of the transaction requests'(side) {
    await GroupSide.of(side, 'versions-1');
    const txn = await TransactionSide.of(side, 'versions', 1);
    for (const version of versionsOf(FindCoordinator, 1))
      await txn.ask(`find v${version}`, FindCoordinator, { keyType: 1, key: 'a', coordinatorKeys: ['a'] }, version);
    for (const version of versionsOf(InitProducerId)) await txn.init(`init v${version}`, { version });
    for (const version of [0, 1, 2, 3]) await txn.add(`add v${version}`, [0], { version });
    await txn.add('adds a missing partition', [1, 2]);
    await txn.add('adds nothing', []);
    await txn.add('adds for an empty id', [0], { transactionalId: '' });
    for (const version of versionsOf(AddPartitionsToTxn, 4)) {
      for (const partitions of [[0], [1]]) {
        const topics = [{ name: txn.topic.name, partitions }];
        const transactions = [{ transactionalId: txn.id, ...txn.producer, verifyOnly: true, topics }];
        await txn.ask(`verify ${partitions} in v${version}`, AddPartitionsToTxn, { transactions }, version);
      }
    }
    for (const version of versionsOf(AddOffsetsToTxn)) await txn.addGroup(`add a group v${version}`, { version });
    for (const version of versionsOf(TxnOffsetCommit)) await txn.sendOffset(`offset v${version}`, version, { version });
    await txn.end('ends for an empty id', true, { transactionalId: '' });
    for (const version of versionsOf(EndTxn)) {
      await txn.write(`before end v${version}`);
      await txn.end(`end v${version}`, true, { version });
    }
    await txn.ask('describes odd ids', DescribeTransactions, { transactionalIds: ['', 'missing'] });
  },

  async 'listing transactions'(side) {
    const [idle, open] = [await TransactionSide.of(side, 'list-a', 2), await TransactionSide.of(side, 'list-b', 2)];
    for (const txn of [idle, open]) await txn.init('starts');
    await open.write('writes');
    const producerIdFilters = [open.producer.producerId];
    for (const version of versionsOf(ListTransactions))
      await open.ask(`v${version}`, ListTransactions, { producerIdFilters }, version);
    const filters = {
      'a state': { stateFilters: ['Empty'] },
      'an unknown state': { stateFilters: ['empty'] },
      'known and unknown states': { stateFilters: ['Ongoing', 'Dead', 'PrepareEpochFence', 'Odd'] },
      'an unknown producer': { producerIdFilters: [888_888] },
      'a long duration': { durationFilter: 3_600_000 },
      'a whole id': { transactionalIdPattern: open.id },
      'part of an id': { transactionalIdPattern: 'list' },
      'an empty pattern': { transactionalIdPattern: '', producerIdFilters },
      'a bad pattern': { transactionalIdPattern: '(' },
    };
    for (const [label, filter] of Object.entries(filters))
      await open.ask(label, ListTransactions, { transactionalIdPattern: 'list-.*', ...filter });
    await open.end('commits', true);
  },
};
