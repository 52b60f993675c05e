import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import type { Compression } from '../../../broker/protocol/records/compression.ts';
import type { Machine } from '../../world/machine.ts';
import { type Login, NoAnswer, SimulatedClient, unlessNoAnswer } from '../clients/client.ts';
import { RETRIABLE } from '../clients/connections.ts';
import { filesOf } from '../stored-files.ts';
import type { Run } from '../workload.ts';
import type { History, WrittenRecord } from './history.ts';

const MAX_IN_FLIGHT = 5;

export interface ProducerOptions {
  readonly name: string;
  /** An idempotent one retries for ever with acks=all. The other sends each batch once, with acks=1. */
  readonly isIdempotent: boolean;
  /** How long it waits between new batches, about. */
  readonly pauseMs: number;
  /** Each batch has one of these. */
  readonly codecs: readonly Compression[];
  /** Of Produce. */
  readonly version: number;
  readonly login: Login | undefined;
}

interface Batch {
  readonly records: readonly WrittenRecord[];
  readonly bytes: Buffer;
}

/** Writes to one partition, with several requests in flight. After any error it looks for the leader again. */
export class Producer {
  readonly options: ProducerOptions;
  acknowledged = 0;
  /** It makes no new batch, and ends once the old ones are acknowledged. */
  isStopped = false;
  readonly #run: Run;
  readonly #history: History;
  readonly #client: SimulatedClient;
  readonly #unacknowledged: Batch[] = [];
  #producerId: number | undefined;
  #sequence = 0;
  #connections = 0;
  /** How often it has taken a new id. */
  #restarts = 0;
  #isKnown = false;

  constructor(run: Run, history: History, options: ProducerOptions) {
    this.options = options;
    this.#run = run;
    this.#history = history;
    this.#client = new SimulatedClient(run.world, options.name, options.login);
  }

  get isDone(): boolean {
    return this.isStopped && this.#unacknowledged.length === 0;
  }

  async run(): Promise<void> {
    for (; !this.isDone; await this.#client.pause(20, 400)) await this.#writeToLeader().catch(unlessNoAnswer);
  }

  async #writeToLeader(): Promise<void> {
    const { topic, partition } = this.#history.partition;
    const { pauseMs, isIdempotent } = this.options;
    const client = this.#client;
    const { leaderId } = await client.findLeader(topic, partition);
    if (isIdempotent) this.#producerId ??= await this.#askForId();
    await client.connect(this.#run.world.machines[leaderId]);
    this.#connections++;
    for (const batch of this.#unacknowledged) this.#startSending(batch);
    for (; client.isConnected && !this.isDone; await client.pause(pauseMs / 10, pauseMs * 4)) {
      // A partition takes any first sequence from a producer that it does not know, so the first batch goes alone.
      const room = this.#isKnown ? MAX_IN_FLIGHT : 1;
      if (this.isStopped || this.#unacknowledged.length >= room) continue;
      const batch = this.#newBatch();
      if (isIdempotent) this.#unacknowledged.push(batch);
      this.#startSending(batch);
    }
  }

  async #askForId(): Promise<number> {
    const { errorCode, producerId } = await this.#client.send(InitProducerId, { transactionalId: null });
    if (errorCode === ErrorCode.NONE) return producerId;
    throw RETRIABLE.includes(errorCode) ? new NoAnswer() : new Error(`wrong error: InitProducerId has ${errorCode}`);
  }

  #newBatch(): Batch {
    const { dice, scheduler } = this.#run.world;
    const { name, isIdempotent, codecs } = this.options;
    const baseSequence = this.#sequence;
    // Without idempotence, what was sent on an old connection may land after what was sent on the new one.
    const sender = isIdempotent ? name + '+'.repeat(this.#restarts) : `${name}.${this.#connections}`;
    // A compacted tombstone leaves no trace, so only a producer that learns its offset sends one.
    const deletes = isIdempotent && this.#history.partition.cleanup === 'compact' && dice.chance(0.3);
    const records = Array.from({ length: dice.int(1, 3) }, (_, index) => ({
      // The keys move on, so that the last record of each must stay, and a deleted one stays deleted.
      key: `${name}-${Math.floor(baseSequence / 8) + dice.int(0, 2)}`,
      value: deletes && index === 0 ? null : `${sender}:${baseSequence + index}`,
      timestampMs: scheduler.wallMs,
    }));
    this.#sequence += records.length;
    const identity = isIdempotent ? { producerId: this.#producerId, baseSequence } : {};
    return { records, bytes: buildBatch({ records, ...identity, compression: dice.pick(codecs) }) };
  }

  #startSending(batch: Batch): void {
    this.#run.world.watch(this.#send(batch).catch(unlessNoAnswer));
  }

  async #send(batch: Batch): Promise<void> {
    const { world, replication } = this.#run;
    const { isIdempotent, version, name } = this.options;
    const target = this.#history.partition;
    const leader = this.#client.machine as Machine;
    const partitionData = [{ index: target.partition, records: batch.bytes }];
    const topicData = [{ name: target.topic, topicId: target.topicId, partitionData }];
    const request = { acks: isIdempotent ? -1 : 1, timeoutMs: 1400, topicData };
    const { responses } = await this.#client.send(Produce, request, 1500, version);
    const { errorCode, errorMessage, baseOffset } = responses[0].partitionResponses[0];
    replication.checkLeaderOn(leader, target);
    if (errorCode !== ErrorCode.NONE) {
      world.trace(`${name} is refused by broker ${leader.id}`, { errorCode, errorMessage });
      // A deposed leader lacks what its successor has acknowledged, so the next sequence is out of order there.
      const isRetriable = RETRIABLE.includes(errorCode) || errorCode === ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER;
      if (!isRetriable) throw new Error(`wrong error: a write of ${name} has ${errorCode}: ${errorMessage}`);
      if (errorCode === ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER) this.#restartAfterLoss(batch, leader);
      return this.#client.disconnect();
    }
    if (!isIdempotent) return;
    for (const [index, record] of batch.records.entries())
      this.#history.commit(baseOffset + index, record, `an acknowledgement by broker ${leader.id}`);
    // Now and then the answer is as good as lost on its way, and the batch is sent again.
    if (batch !== this.#unacknowledged[0] || world.dice.chance(0.02)) return this.#client.disconnect();
    this.#unacknowledged.shift();
    this.acknowledged++;
    this.#isKnown = true;
  }

  /**
   * A batch that was given up before it was committed cannot be written again once a later one is in the log. A real
   * client then starts over too. Whether anything acknowledged was given up is for the history to say.
   */
  #restartAfterLoss(batch: Batch, leader: Machine): void {
    const hasLoss = filesOf(leader, this.#history.name).some((path) => path.endsWith('.lost.damaged'));
    if (!hasLoss || batch !== this.#unacknowledged[0]) return;
    this.#unacknowledged.length = 0;
    this.#producerId = undefined;
    this.#isKnown = false;
    this.#restarts++;
  }
}
