import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { codecIdOf, nextOffsetOf, recordCountOf } from '../../../broker/protocol/records/batch-header.ts';
import { COMPRESSIONS } from '../../../broker/protocol/records/compression.ts';
import { type ReadRecord, recordsOf, splitBatches } from '../../support/batches.ts';
import type { World } from '../../world/world.ts';
import { type Login, NoAnswer, SimulatedClient, unlessNoAnswer } from '../clients/client.ts';
import { RETRIABLE } from '../clients/connections.ts';
import type { History } from './history.ts';

const LATEST = -1;
const EARLIEST = -2;
const FIRST_VERSION_WITH_FOLLOWER_READS = 11;

export interface ConsumerOptions {
  readonly name: string;
  /** Of Fetch. */
  readonly version: number;
  readonly login: Login | undefined;
}

/**
 * Reads one partition from its leader or a follower, and checks all that it is told against the history.
 * Like Kafka's consumer, it never goes back to an earlier leader epoch, and so it may expect that no offset goes back.
 */
export class Consumer {
  consumed = 0;
  /** It now and then starts over, and so reads what is cold, compacted or about to expire. */
  isFickle = true;
  readonly #world: World;
  readonly #history: History;
  readonly #options: ConsumerOptions;
  readonly #client: SimulatedClient;
  /** The ranges that it was led past. Whether they held anything of worth is only known in the end. */
  readonly #gaps: { from: number; to: number; seenAtMs: number }[] = [];
  /** What it has read since it last started over. */
  #records: ReadRecord[] = [];
  #position = 0;
  #leaderEpoch = 0;
  #isWithLeader = false;
  /** The greatest that a leader has told it of. */
  #endOffset = 0;

  constructor(world: World, history: History, options: ConsumerOptions) {
    this.#world = world;
    this.#history = history;
    this.#options = options;
    this.#client = new SimulatedClient(world, options.name, options.login);
  }

  /** Until it is no longer fickle, and has read all that is known. */
  async follow(): Promise<void> {
    while (this.isFickle || this.#position < this.#history.endOffset) {
      await this.#client.pause(10, 600);
      if (this.isFickle && this.#world.dice.chance(0.01)) this.#startOver();
      await this.#step(this.#world.dice.pick([1, 400, 100_000, 100_000]));
    }
  }

  /** Once all is quiet: it has skipped nothing so far, and reads the whole history from the start. */
  async audit(): Promise<void> {
    const { name } = this.#options;
    this.#startOver();
    while (this.#position < this.#history.endOffset) await this.#step(100_000);
    for (const { from, to, seenAtMs } of this.#gaps)
      this.#history.checkGap(from, to, `skipped record: ${name} never got`, seenAtMs);
    // What it lacks is among those gaps, unless retention has moved it on.
    this.#history.checkWhole(this.#records, this.#history.endOffset, `what ${name} reads`);
  }

  #startOver(): void {
    this.#position = 0;
    this.#records = [];
  }

  async #step(maxBytes: number): Promise<void> {
    try {
      if (!this.#client.isConnected) await this.#connect();
      if (this.#isWithLeader && this.#world.dice.chance(0.1)) await this.#checkEnd();
      await this.#fetch(maxBytes);
    } catch (error) {
      unlessNoAnswer(error);
      this.#client.disconnect();
      await this.#client.pause(20, 400);
    }
  }

  async #connect(): Promise<void> {
    const { dice, machines } = this.#world;
    const { topic, partition } = this.#history.partition;
    const { leaderId, leaderEpoch, replicaNodes } = await this.#client.findLeader(topic, partition);
    if (leaderEpoch < this.#leaderEpoch) throw new NoAnswer();
    const triesFollower = this.#options.version >= FIRST_VERSION_WITH_FOLLOWER_READS && dice.chance(0.3);
    const brokerId = triesFollower ? dice.pick(replicaNodes) : leaderId;
    this.#leaderEpoch = leaderEpoch;
    this.#isWithLeader = brokerId === leaderId;
    await this.#client.connect(machines[brokerId]);
  }

  async #fetch(partitionMaxBytes: number): Promise<void> {
    const { topic, topicId, partition } = this.#history.partition;
    const fetchOffset = this.#position;
    const partitions = [{ partition, currentLeaderEpoch: this.#leaderEpoch, fetchOffset, partitionMaxBytes }];
    const request = { maxWaitMs: 800, minBytes: 1, topics: [{ topic, topicId, partitions }] };
    const { responses } = await this.#client.send(Fetch, request, 1500, this.#options.version);
    const { errorCode, records, highWatermark } = responses[0].partitions[0];
    if (errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) return this.#skipExpired();
    this.#accept(errorCode);
    for (const batch of splitBatches(records ?? Buffer.alloc(0))) this.#take(batch, highWatermark);
  }

  #take(batch: Buffer, highWatermark: number): void {
    const witness = `${this.#options.name}, from broker ${this.#client.machine?.id},`;
    const endOffset = nextOffsetOf(batch);
    if (endOffset > highWatermark) throw new Error(`dirty read: ${witness} has ${endOffset} of ${highWatermark}`);
    if (endOffset <= this.#position) throw new Error(`reordered: ${witness} is sent back to ${endOffset}`);
    const [codec, wanted] = [COMPRESSIONS[codecIdOf(batch)], this.#history.partition.compression];
    if (recordCountOf(batch) > 0 && wanted !== 'producer' && codec !== wanted.replace('uncompressed', 'none'))
      throw new Error(`wrong codec: ${witness} has ${codec} in a topic of ${wanted}`);
    for (const record of recordsOf(batch)) {
      if (record.offset < this.#position) continue;
      this.#history.commit(record.offset, record, witness);
      this.#records.push(record);
      this.#skipTo(record.offset);
      this.#position++;
      this.consumed++;
    }
    this.#skipTo(endOffset);
  }

  #skipTo(offset: number): void {
    if (offset <= this.#position) return;
    this.#world.trace(`${this.#options.name} is led from ${this.#position} to ${offset}`, {
      by: this.#client.machine?.id,
    });
    this.#gaps.push({ from: this.#position, to: offset, seenAtMs: this.#world.scheduler.wallMs });
    this.#position = offset;
  }

  /** A real consumer would reset its position now, which only retention may cause. A follower may just be behind. */
  async #skipExpired(): Promise<void> {
    if (!this.#isWithLeader) throw new NoAnswer();
    const startOffset = await this.#listOffset(EARLIEST);
    if (this.#history.partition.cleanup !== 'expire' || startOffset <= this.#position) {
      const where = `${this.#position}, in a log that starts at ${startOffset}`;
      throw new Error(`lost position: ${this.#options.name} is out of range at ${where}`);
    }
    this.#position = startOffset;
  }

  async #checkEnd(): Promise<void> {
    const least = Math.max(this.#endOffset, this.#position);
    this.#endOffset = await this.#listOffset(LATEST);
    if (this.#endOffset < least)
      throw new Error(`offsets went back: ${this.#options.name} is told of the end ${this.#endOffset} after ${least}`);
  }

  async #listOffset(timestamp: number): Promise<number> {
    const { topic: name, partition: partitionIndex } = this.#history.partition;
    const partitions = [{ partitionIndex, currentLeaderEpoch: this.#leaderEpoch, timestamp }];
    const { topics } = await this.#client.send(ListOffsets, { replicaId: -1, topics: [{ name, partitions }] });
    this.#accept(topics[0].partitions[0].errorCode);
    return topics[0].partitions[0].offset;
  }

  #accept(errorCode: number): void {
    if (RETRIABLE.includes(errorCode)) throw new NoAnswer();
    if (errorCode !== ErrorCode.NONE) throw new Error(`wrong error: a read of ${this.#options.name} has ${errorCode}`);
  }
}
