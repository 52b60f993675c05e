import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { AddOffsetsToTxn } from '../../../broker/protocol/messages/add-offsets-to-txn.ts';
import { AddPartitionsToTxn } from '../../../broker/protocol/messages/add-partitions-to-txn.ts';
import { DescribeProducers } from '../../../broker/protocol/messages/describe-producers.ts';
import { DescribeTransactions } from '../../../broker/protocol/messages/describe-transactions.ts';
import { EndTxn } from '../../../broker/protocol/messages/end-txn.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { TxnOffsetCommit } from '../../../broker/protocol/messages/txn-offset-commit.ts';
import { BatchFlag, hasFlag, producerEpochOf } from '../../../broker/protocol/records/batch-header.ts';
import { batchOf, committedRecords, recordsOf, splitBatches } from '../../support/batches.ts';
import { eventually } from '../../support/eventually.ts';
import { ask, type Request, type Response } from '../../support/wire-client.ts';
import type { WireTopic } from '../../support/wire-topic.ts';
import type { Side } from './scenario.ts';

/** The newest request versions of each `transaction.version`. */
const VERSIONS = {
  1: { produce: 11, end: 4, commit: 4 },
  2: { produce: Produce.maxVersion, end: EndTxn.maxVersion, commit: TxnOffsetCommit.maxVersion },
};
export type Protocol = keyof typeof VERSIONS;

export interface Producer {
  readonly producerId: number;
  readonly producerEpoch: number;
}

/** What a request has otherwise than the producer would send it. */
type Twist = Partial<Producer> & { readonly version?: number; readonly transactionalId?: string | null };

const CLOCK_FIELDS = ['transactionStartTimeMs', 'lastTimestamp', 'timestamp'];

/**
 * One transactional id on one side, with a topic of its own. Kafka answers before its markers are written, so each end
 * waits for them. Producer ids are whatever was free, so the notes number them in the order in which they showed.
 */
export class TransactionSide {
  readonly id: string;
  readonly topic: WireTopic;
  producer: Producer = { producerId: 999_999, producerEpoch: 0 };
  readonly #side: Side;
  readonly #protocol: Protocol;
  readonly #producerIds: unknown[] = [];
  readonly #sequences = new Map<string, number>();

  private constructor(side: Side, id: string, protocol: Protocol, topic: WireTopic) {
    this.#side = side;
    this.id = id;
    this.#protocol = protocol;
    this.topic = topic;
  }

  /** Resolves once the coordinator serves. */
  static async of(side: Side, name: string, protocol: Protocol, topic?: WireTopic): Promise<TransactionSide> {
    const id = `${name}-${protocol}`;
    await eventually(async () => {
      await ask(side.port, FindCoordinator, { keyType: 1, coordinatorKeys: [id] });
      const { transactionStates } = await ask(side.port, DescribeTransactions, { transactionalIds: [id] });
      const { errorCode } = await ask(side.port, InitProducerId, { transactionalId: null });
      return transactionStates[0].errorCode === ErrorCode.TRANSACTIONAL_ID_NOT_FOUND && errorCode === 0;
    });
    return new TransactionSide(side, id, protocol, topic ?? (await side.topic(id, { 'retention.ms': -1 }, 2)));
  }

  async ask<Of extends Api>(label: string, api: Of, request: Request<Of>, version?: number): Promise<Response<Of>> {
    const response = await eventually(async () => {
      const answer = await ask(this.#side.port, api, { transactionalId: this.id, ...request }, version);
      return (answer as { errorCode?: number }).errorCode !== ErrorCode.CONCURRENT_TRANSACTIONS && answer;
    });
    if (api.key === EndTxn.key) await this.until(/^(?!Prepare)/);
    await this.#note(label, response);
    return response as Response<Of>;
  }

  async init(label: string, twist: Twist & { transactionTimeoutMs?: number } = {}): Promise<void> {
    this.#become(await this.ask(label, InitProducerId, { transactionTimeoutMs: 600_000, ...twist }, twist.version));
  }

  async add(label: string, partitions = [0], twist: Twist = {}): Promise<void> {
    const { producerId, producerEpoch, transactionalId, version } = this.#as(twist, 3);
    const request = {
      v3AndBelowTransactionalId: transactionalId,
      v3AndBelowProducerId: producerId,
      v3AndBelowProducerEpoch: producerEpoch,
      v3AndBelowTopics: [{ name: this.topic.name, partitions }],
    };
    await this.ask(label, AddPartitionsToTxn, request, version);
  }

  /** Only the produce request. The record's value is the label. */
  async send(label: string, twist: Twist & { partition?: number; baseSequence?: number; flags?: number } = {}) {
    const { version, transactionalId, partition = 0, ...producer } = this.#as(twist, VERSIONS[this.#protocol].produce);
    const key = `${producer.producerId} ${producer.producerEpoch} ${partition}`;
    const { baseSequence = this.#sequences.get(key) ?? 0 } = twist;
    const batch = batchOf([label], { flags: BatchFlag.transactional, timestampMs: 1000, ...producer, baseSequence });
    const request = { ...this.topic.produceRequest(batch, { partition }), transactionalId };
    const { responses } = await this.ask(label, Produce, request, version);
    if (responses[0].partitionResponses[0].errorCode === 0) this.#sequences.set(key, baseSequence + 1);
  }

  /** As a client of the protocol writes. */
  async write(label: string, partition = 0): Promise<void> {
    if (this.#protocol === 1) await this.add(`${label}, added`, [partition]);
    await this.send(label, { partition });
  }

  async addGroup(label: string, twist: Twist & { groupId?: string } = {}): Promise<void> {
    await this.ask(label, AddOffsetsToTxn, { groupId: this.id, ...this.#as(twist) }, twist.version);
  }

  /** Only the commit request. */
  async sendOffset(label: string, committedOffset: number, twist: Twist & Request<typeof TxnOffsetCommit> = {}) {
    const topics = [{ name: this.topic.name, topicId: this.topic.id, partitions: [{ committedOffset }] }];
    const request = { groupId: this.id, topics, ...this.#as(twist, VERSIONS[this.#protocol].commit) };
    await this.ask(label, TxnOffsetCommit, request, request.version);
  }

  async writeOffset(label: string, committedOffset: number): Promise<void> {
    if (this.#protocol === 1) await this.addGroup(`${label}, added`);
    await this.sendOffset(label, committedOffset);
  }

  async end(label: string, committed: boolean, twist: Twist = {}): Promise<void> {
    const request = { committed, ...this.#as(twist, VERSIONS[this.#protocol].end) };
    this.#become(await this.ask(label, EndTxn, request, request.version));
  }

  async until(state: RegExp): Promise<void> {
    await eventually(async () => {
      const { transactionStates } = await ask(this.#side.port, DescribeTransactions, { transactionalIds: [this.id] });
      return state.test(transactionStates[0].transactionState);
    });
  }

  async describe(label: string): Promise<void> {
    await this.ask(`${label}, transaction`, DescribeTransactions, { transactionalIds: [this.id] });
    const topics = [{ name: this.topic.name, partitionIndexes: [0, 1] }];
    await this.ask(`${label}, producers`, DescribeProducers, { topics });
  }

  /** What consumers of both isolation levels are told. */
  async read(label: string, fetchOffset = 0): Promise<void> {
    for (const isolationLevel of [0, 1]) {
      const { records, ...rest } = await this.topic.fetch(fetchOffset, { isolationLevel });
      const batches = splitBatches(records).map((batch) => {
        const [{ offset, key, value }] = recordsOf(batch);
        const content = hasFlag(batch, BatchFlag.control) ? Buffer.from(`${key}${value}`).toString('hex') : value;
        return `${offset}, epoch ${producerEpochOf(batch)}: ${content}`;
      });
      const seen = committedRecords(records, rest.abortedTransactions ?? []).records.map(({ value }) => value);
      await this.#note(`${label}, fetch ${isolationLevel}`, { ...rest, batches, seen });
      for (const timestamp of [-1, 1000]) {
        const topics = [{ name: this.topic.name, partitions: [{ timestamp }] }];
        const request = { replicaId: -1, isolationLevel, topics, timeoutMs: 30_000 };
        await this.ask(`${label}, time ${timestamp} at level ${isolationLevel}`, ListOffsets, request);
      }
    }
  }

  #as<Given extends Twist>(twist: Given, version?: number) {
    return { transactionalId: this.id, ...this.producer, version, ...twist };
  }

  #become({ errorCode, producerId, producerEpoch }: Producer & { errorCode: number }): void {
    if (errorCode === 0 && producerId >= 0) this.producer = { producerId, producerEpoch };
  }

  #note(label: string, value: unknown): Promise<void> {
    return this.#side.note(`${this.id}: ${label}`, this.#anonymous(value));
  }

  #anonymous(value: unknown, field = ''): unknown {
    if (CLOCK_FIELDS.includes(field)) return (value as number) > 1000 ? 'now' : value;
    if (field === 'producerId' && value !== -1) {
      if (!this.#producerIds.includes(value)) this.#producerIds.push(value);
      return this.#producerIds.indexOf(value);
    }
    if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return value;
    if (!Array.isArray(value)) {
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.#anonymous(item, name)]));
    }
    if (field === 'partitions' && typeof value[0] === 'number') return value.toSorted();
    const items = field === 'activeProducers' ? value.toSorted((a, b) => a.producerId - b.producerId) : value;
    return items.map((item) => this.#anonymous(item));
  }
}
