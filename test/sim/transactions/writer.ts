import type { Producer } from '../../../broker/coordination/admission.ts';
import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { AddOffsetsToTxn } from '../../../broker/protocol/messages/add-offsets-to-txn.ts';
import { AddPartitionsToTxn } from '../../../broker/protocol/messages/add-partitions-to-txn.ts';
import { EndTxn } from '../../../broker/protocol/messages/end-txn.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { TxnOffsetCommit } from '../../../broker/protocol/messages/txn-offset-commit.ts';
import { BatchFlag } from '../../../broker/protocol/records/batch-header.ts';
import { TRANSACTIONS_TOPIC } from '../../../broker/transactions/context.ts';
import { batchOf } from '../../support/batches.ts';
import type { World } from '../../world/world.ts';
import { Connections, type Target } from '../clients/connections.ts';
import type { Ledger, Transaction } from './ledger.ts';

const FENCES: number[] = [
  ErrorCode.PRODUCER_FENCED,
  ErrorCode.INVALID_PRODUCER_EPOCH,
  ErrorCode.INVALID_PRODUCER_ID_MAPPING,
  ErrorCode.INVALID_TXN_STATE,
  ErrorCode.TRANSACTION_ABORTABLE,
];

/** What the writers of one transactional id share. */
export interface Job {
  readonly transactionalId: string;
  readonly topic: TopicState;
  readonly ledger: Ledger;
  /** The worst moment for a fault. */
  beforeCommit(): void;
  /** The latest that InitProducerId has given to any of them. */
  latest?: Producer;
}

class Fenced extends Error {}

/** A transactional producer of either version of the protocol. Once fenced, it starts anew after a while. */
export class Writer {
  /** It aborts, dawdles, sends requests late, and takes the id from its rival. */
  isFickle = true;
  isStopped = false;
  commits = 0;
  readonly #world: World;
  readonly #job: Job;
  readonly #name: string;
  readonly #version: 1 | 2;
  readonly #connections: Connections;
  readonly #coordinator: Target;
  #producer: Producer = { producerId: -1, producerEpoch: -1 };
  #sequences: number[] = [];

  constructor(world: World, job: Job, name: string, version: 1 | 2) {
    this.#world = world;
    this.#job = job;
    this.#name = name;
    this.#version = version;
    this.#connections = new Connections(world, name);
    this.#coordinator = [TRANSACTIONS_TOPIC, job.transactionalId];
  }

  async run(): Promise<void> {
    while (!this.isStopped) {
      try {
        await this.#init();
        while (!this.isStopped) await this.#transact();
      } catch (error) {
        if (!(error instanceof Fenced)) throw error;
        await this.#connections.pause(100, 5000);
      }
    }
  }

  async #init(claimed?: Producer): Promise<void> {
    const { transactionalId } = this.#job;
    const request = { transactionalId, transactionTimeoutMs: this.#world.dice.pick([2000, 10_000]), ...claimed };
    this.#become(check(await this.#connections.ask(this.#coordinator, [InitProducerId, 5], request, (all) => all)));
    if (isOlder(this.#job.latest ?? this.#producer, this.#producer) || !this.#job.latest)
      this.#job.latest = this.#producer;
  }

  #become({ producerId, producerEpoch }: Producer): void {
    this.#producer = { producerId, producerEpoch };
    this.#sequences = [];
  }

  get #isSuperseded(): boolean {
    return isOlder(this.#producer, this.#job.latest ?? this.#producer);
  }

  async #transact(): Promise<void> {
    const { dice } = this.#world;
    const { ledger, topic, transactionalId } = this.#job;
    const transaction = ledger.begin(transactionalId);
    const partitions = dice.shuffled([...topic.partitions.keys()]).slice(0, dice.int(1, 3));
    if (this.#version === 1) await this.#addPartitions(partitions);
    for (const partition of [...partitions, dice.pick(partitions)].slice(0, dice.int(1, 4))) {
      const wasSuperseded = this.#isSuperseded;
      check(await this.#prepareWrite(transaction, partition)(this.#connections));
      if (wasSuperseded) throw new Error(`fenced write: ${this.#name} wrote for ${transaction.name}`);
    }
    if (dice.chance(0.5)) await this.#storeOffset(transaction);
    if (this.isFickle && dice.chance(0.04)) await this.#connections.pause(500, 4000);
    if (this.isFickle && dice.chance(0.3)) await this.#abort(transaction, dice.pick(partitions));
    else await this.#commit(transaction);
    await this.#connections.pause(1, 200);
  }

  async #commit(transaction: Transaction): Promise<void> {
    transaction.fate = this.#isSuperseded ? 'fenced' : 'doubtful';
    if (this.isFickle) this.#job.beforeCommit();
    await this.#end(true);
    if (transaction.fate === 'fenced') throw new Error(`fenced write: ${transaction.name} was committed`);
    transaction.fate = 'committed';
    this.commits++;
  }

  /** A write that the producer gave up on may still be on its way. */
  async #abort(transaction: Transaction, partition: number): Promise<void> {
    const { dice } = this.#world;
    transaction.fate = 'aborted';
    const isLate = dice.chance(0.6);
    if (isLate) {
      const [write, connections] = [
        this.#prepareWrite(transaction, partition),
        new Connections(this.#world, this.#name),
      ];
      void connections.pause(0.1, dice.pick([5, 50, 1000])).then(() => write(connections));
    }
    await this.#end(false);
    // In the first version only a new epoch keeps that write out of the next transaction.
    if (isLate && this.#version === 1) await this.#init(this.#producer);
  }

  async #end(committed: boolean): Promise<void> {
    const request = { transactionalId: this.#job.transactionalId, ...this.#producer, committed };
    const version = this.#version === 1 ? 4 : 5;
    // Its successor then aborts whatever the coordinator has not decided.
    const mayDie = () => {
      if (this.isFickle && this.#world.dice.chance(0.5)) throw new Fenced();
    };
    const ended = check(
      await this.#connections.ask(this.#coordinator, [EndTxn, version], request, (all) => all, mayDie),
    );
    if (this.#version === 2) this.#become(ended);
  }

  async #addPartitions(partitions: number[]): Promise<void> {
    const request = {
      v3AndBelowTransactionalId: this.#job.transactionalId,
      v3AndBelowProducerId: this.#producer.producerId,
      v3AndBelowProducerEpoch: this.#producer.producerEpoch,
      v3AndBelowTopics: [{ name: this.#job.topic.name, partitions }],
    };
    const added = await this.#connections.ask(this.#coordinator, [AddPartitionsToTxn, 3], request, (response) => ({
      errorCode: response.resultsByTopicV3AndBelow[0].resultsByPartition[0].partitionErrorCode,
    }));
    check(added);
  }

  #prepareWrite(transaction: Transaction, index: number) {
    const { ledger, topic, transactionalId } = this.#job;
    const baseSequence = this.#sequences[index] ?? 0;
    this.#sequences[index] = baseSequence + 1;
    const records = batchOf([ledger.newValue(transaction)], {
      ...this.#producer,
      baseSequence,
      flags: BatchFlag.transactional,
    });
    const topicData = [{ name: topic.name, partitionData: [{ index, records }] }];
    const request = { transactionalId, acks: -1, timeoutMs: 1000, topicData };
    return (connections: Connections) =>
      connections.ask(
        [topic.name, index],
        [Produce, 10 + this.#version],
        request,
        ({ responses }) => responses[0].partitionResponses[0],
      );
  }

  async #storeOffset(transaction: Transaction): Promise<void> {
    const { transactionalId, topic } = this.#job;
    const named = { transactionalId, groupId: transactionalId, ...this.#producer };
    if (this.#version === 1)
      check(await this.#connections.ask(this.#coordinator, [AddOffsetsToTxn, 4], named, (all) => all));
    transaction.storesOffset = true;
    const topics = [{ name: topic.name, partitions: [{ partitionIndex: 0, committedOffset: transaction.serial }] }];
    const stored = await this.#connections.ask(
      [OFFSETS_TOPIC, transactionalId],
      [TxnOffsetCommit, 3 + this.#version],
      { ...named, topics },
      (response) => response.topics[0].partitions[0],
    );
    check(stored);
  }
}

function isOlder(a: Producer, b: Producer): boolean {
  return a.producerId === b.producerId && a.producerEpoch < b.producerEpoch;
}

function check<Answer extends { errorCode: number }>(answer: Answer): Answer {
  if (answer.errorCode === ErrorCode.NONE) return answer;
  throw FENCES.includes(answer.errorCode) ? new Fenced() : new Error(`a producer got the error ${answer.errorCode}`);
}
