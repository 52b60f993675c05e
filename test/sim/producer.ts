import { type PartitionId, partitionOf } from '../../broker/metadata/image.ts';
import { ErrorCode } from '../../broker/protocol/error-codes.ts';
import { batchOf } from '../support/batches.ts';
import type { Machine } from '../world/machine.ts';
import type { World } from '../world/world.ts';
import type { History } from './history.ts';

const MAX_IN_FLIGHT = 5;
const REQUEST_TIMEOUT_MS = 1500;

export type ProducerMode = 'idempotent' | 'acks=1';

interface Batch {
  readonly values: string[];
  readonly bytes: Buffer;
}

/**
 * Writes to one partition. An idempotent one retries for ever, and the other sends each batch once.
 * It asks any broker for the leader, so it also finds those who only believe that they lead.
 */
export class Producer {
  acknowledged = 0;
  /** How long it waits between new batches, about. Undefined ends them. */
  pauseMs: number | undefined;
  readonly #world: World;
  readonly #history: History;
  readonly #target: PartitionId;
  readonly #id: number;
  readonly acks: 'leader' | 'all';
  readonly #retries: boolean;
  #unacknowledged: Batch[] = [];
  #sequence = 0;
  #connection: { machine: Machine; run: number; activeMs: number } | undefined;

  constructor(world: World, history: History, target: PartitionId, id: number, mode: ProducerMode) {
    this.#world = world;
    this.#history = history;
    this.#target = target;
    this.#id = id;
    this.acks = mode === 'acks=1' ? 'leader' : 'all';
    this.#retries = mode === 'idempotent';
  }

  get isIdle(): boolean {
    return this.#unacknowledged.length === 0;
  }

  start(pauseMs: number): void {
    this.pauseMs = pauseMs;
    const step = () => {
      this.#step();
      this.#world.scheduler.after(this.#world.dice.spread(pauseMs / 10, pauseMs * 4), step);
    };
    step();
  }

  #step(): void {
    const { dice, scheduler, machines } = this.#world;
    if (this.#connection && scheduler.nowMs - this.#connection.activeMs > REQUEST_TIMEOUT_MS)
      this.#connection = undefined;
    if (this.#connection === undefined) {
      const image = dice.pick(machines).broker?.image;
      const machine = machines[(image && partitionOf(image, this.#target)?.leader) ?? -1];
      if (machine === undefined) return;
      this.#connection = { machine, run: machine.run, activeMs: scheduler.nowMs };
      for (const batch of this.#unacknowledged) this.#send(batch);
    }
    // A partition takes any first sequence from a producer that it does not know, so the first batch goes alone.
    const room = this.acknowledged === 0 ? 1 : MAX_IN_FLIGHT;
    if (this.pauseMs === undefined || this.#unacknowledged.length >= room) return;
    const values = Array.from({ length: dice.int(1, 3) }, (_, index) => `p${this.#id}:${this.#sequence + index}`);
    const identity = this.#retries ? { producerId: this.#id, baseSequence: this.#sequence } : {};
    const batch = { values, bytes: batchOf(values, { ...identity, timestampMs: scheduler.wallMs }) };
    this.#sequence += values.length;
    if (this.#retries) this.#unacknowledged.push(batch);
    this.#send(batch);
  }

  #send(batch: Batch): void {
    const connection = this.#connection;
    const { process, broker, id } = connection?.machine ?? {};
    const fail = () => {
      if (this.#connection === connection) this.#connection = undefined;
    };
    if (connection === undefined || process === undefined || connection.run !== connection.machine.run) {
      fail();
      return;
    }
    process.later(0.2, () => {
      const replica = broker?.partitions.find(this.#target.topicId, this.#target.partition);
      if (replica === undefined || replica.check(-1, 'leader') !== ErrorCode.NONE) return fail();
      this.#history.checkLeader(replica, id as number);
      const appended = replica.append(Buffer.from(batch.bytes), this.acks);
      if (!appended.ok) return fail();
      replica.whenAcknowledged(appended.value.nextOffset, this.acks, (errorCode) => {
        if (errorCode !== ErrorCode.NONE) return fail();
        connection.activeMs = this.#world.scheduler.nowMs;
        if (this.acks === 'leader') return;
        this.#history.noteAcknowledged(this.#target, appended.value.baseOffset, batch.values);
        this.#history.checkLeader(replica, id as number);
        // Else the answer is lost on its way, and the batch is sent again.
        if (this.#connection !== connection || this.#world.dice.chance(0.02)) return fail();
        this.acknowledged++;
        this.#unacknowledged = this.#unacknowledged.filter((other) => other !== batch);
      });
    });
  }
}
