import { type PartitionId, partitionKey, partitionOf } from '../../broker/metadata/image.ts';
import type { Replica } from '../../broker/replication/replica.ts';
import { type ReadRecord, recordsOf } from '../support/batches.ts';
import { LOG_DIRECTORY, type Machine } from '../world/machine.ts';
import type { World } from '../world/world.ts';

/** What is known to be committed in one partition. */
class PartitionHistory {
  readonly values = new Map<number, string>();
  readonly offsets = new Map<string, number>();
  readonly leaders = new Map<number, Replica>();
  /** The greatest high watermark that was seen in each leader epoch. */
  readonly watermarks = new Map<number, number>();

  committedBefore(leaderEpoch: number): number {
    let offset = 0;
    for (const [epoch, watermark] of this.watermarks) if (epoch < leaderEpoch) offset = Math.max(offset, watermark);
    return offset;
  }

  commit(offset: number, value: string, witness: string): void {
    const known = this.values.get(offset);
    if (known !== undefined && known !== value)
      throw new Error(`lost write: ${witness} has ${value} at ${offset}, not ${known}`);
    const first = this.offsets.get(value) ?? offset;
    if (first !== offset)
      throw new Error(`duplicate: ${witness} has ${value} at ${offset}, and it is also at ${first}`);
    this.values.set(offset, value);
    this.offsets.set(value, offset);
  }
}

/** Watches all brokers, and throws as soon as one breaks a promise. */
export class History {
  acknowledged = 0;
  readonly #world: World;
  readonly #partitions = new Map<string, PartitionHistory>();
  readonly #hashes = new Map<string, string>();
  readonly #checkedUpTo = new WeakMap<object, number>();

  constructor(world: World) {
    this.#world = world;
  }

  noteAcknowledged(id: PartitionId, baseOffset: number, values: readonly string[]): void {
    this.acknowledged++;
    for (const [index, value] of values.entries()) this.#of(id).commit(baseOffset + index, value, 'an acknowledgement');
  }

  /** One leader in each epoch, which holds all that was committed before it, and shows no earlier end to clients. */
  checkLeader(replica: Replica, brokerId: number): void {
    const { leaderEpoch, highWatermark, log } = replica;
    if (!replica.isLeader || log.failed) return;
    const history = this.#of(replica);
    const who = () => `broker ${brokerId}, leader of ${log.id.topic}-${replica.partition} in epoch ${leaderEpoch},`;
    const known = history.leaders.get(leaderEpoch) ?? replica;
    if (known !== replica) throw new Error(`two leaders: ${who()} is not the first`);
    history.leaders.set(leaderEpoch, replica);
    const committed = history.committedBefore(leaderEpoch);
    const seen = history.watermarks.get(leaderEpoch) ?? 0;
    if (log.endOffset < committed)
      throw new Error(`lost write: ${who()} ends at ${log.endOffset}, before ${committed}`);
    if (highWatermark < (replica.highWatermarkIsCurrent ? Math.max(committed, seen) : seen)) {
      throw new Error(`offsets went back: ${who()} shows ${highWatermark} after ${Math.max(committed, seen)}`);
    }
    history.watermarks.set(leaderEpoch, highWatermark);
    this.#checkCandidates(replica, Math.max(committed, highWatermark));
  }

  /** Whoever could be elected at this moment holds all that is committed, whether or not it comes to that. */
  #checkCandidates({ topicId, partition, config }: Replica, committed: number): void {
    const { image, machines } = this.#world;
    const state = partitionOf(image, { topicId, partition });
    for (const id of state === undefined ? [] : [...state.isr, ...state.elr]) {
      const { broker } = machines[id];
      // An unregistered run has yet to be struck off.
      const isRegistered = broker?.registered && broker.image.brokers.get(id)?.epoch === image.brokers.get(id)?.epoch;
      const log = isRegistered ? broker.partitions.find(topicId, partition)?.log : undefined;
      const held = config['flush.messages'] === 1 ? log?.flushedOffset : log?.endOffset;
      if (held === undefined || log?.failed || held >= committed) continue;
      throw new Error(
        `lost write: broker ${id} may be elected for ${log?.id.topic}-${partition} with ${held} of ${committed}`,
      );
    }
  }

  checkAll(): void {
    for (const machine of this.#world.machines) {
      const { broker, id, process } = machine;
      if (broker === undefined || !process?.isRunning) continue;
      this.#world.remember(broker.image);
      const { rebuilds, version, hash } = broker.image;
      if ((this.#hashes.get(`${rebuilds}/${version}`) ?? hash) !== hash)
        throw new Error(`two histories: version ${version}`);
      this.#hashes.set(`${rebuilds}/${version}`, hash);
      for (const replica of broker.registered ? broker.partitions.replicas() : []) {
        this.checkLeader(replica, id);
        // A follower's high watermark is a claim that those records are committed, too.
        this.#checkCandidates(replica, replica.highWatermark);
        this.#checkRecords(replica, machine);
      }
    }
  }

  /** Once all is quiet: the files of every replica hold every committed record, and each producer's in order. */
  checkFiles(): void {
    for (const { id: topicId, name, partitions } of this.#world.image.topics.values()) {
      for (const [partition, { replicas }] of partitions.entries()) {
        const history = this.#of({ topicId, partition });
        // Damaged records that have expired on one replica are not repaired on the others.
        const logs = replicas.map((id) => this.#world.machines[id].broker?.partitions.find(topicId, partition)?.log);
        const latestStart = Math.max(...logs.map((log) => log?.startOffset ?? 0));
        for (const machine of replicas.map((id) => this.#world.machines[id])) {
          const witness = `the file of ${name}-${partition} on broker ${machine.id}`;
          const log = machine.broker?.partitions.find(topicId, partition)?.log;
          if (log === undefined) throw new Error(`${witness} is not in use`);
          const records = storedRecords(machine, `${name}-${partition}`).filter(
            ({ offset }) => offset >= log.startOffset,
          );
          for (const { offset, value } of records) history.commit(offset, String(value), witness);
          const present = new Set(records.map(({ offset }) => offset));
          const from = this.#world.image.topics.get(topicId)?.config['retention.ms'] ? latestStart : 0;
          const missing = [...history.values.keys()].find((offset) => offset >= from && !present.has(offset));
          if (missing !== undefined) throw new Error(`lost write: ${witness} lacks offset ${missing}`);
          checkOrder(records, witness);
        }
      }
    }
  }

  /** Not even records that were never committed are reported as lost. */
  checkNothingIsGivenUp(): void {
    for (const { name, partitions } of this.#world.image.topics.values()) {
      for (const machine of this.#world.machines) {
        const paths = partitions.flatMap((_, partition) => filesOf(machine, `${name}-${partition}`));
        const lost = paths.find((path) => path.endsWith('.lost.damaged'));
        if (lost !== undefined) throw new Error(`lost write: broker ${machine.id} has given up ${lost}`);
      }
    }
  }

  #checkRecords(replica: Replica, machine: Machine): void {
    const { log, highWatermark: endOffset } = replica;
    const offset = Math.max(Math.min(this.#checkedUpTo.get(log) ?? 0, endOffset), log.firstOffset);
    this.#checkedUpTo.set(log, offset);
    const slice = log.read(offset, { endOffset, maxBytes: 1 << 20, atLeastOneBatch: true });
    if (slice === undefined || slice instanceof Promise) return;
    const bytes = Buffer.alloc(slice.length);
    if (!machine.disk.failing.read) slice.file.read(bytes, slice.position);
    slice.release();
    for (const record of machine.disk.failing.read ? [] : recordsOf(bytes)) {
      const witness = `${log.id.topic}-${replica.partition} on broker ${machine.id}`;
      this.#of(replica).commit(record.offset, String(record.value), witness);
      this.#checkedUpTo.set(log, record.offset + 1);
    }
  }

  #of(id: PartitionId): PartitionHistory {
    const history = this.#partitions.get(partitionKey(id)) ?? new PartitionHistory();
    this.#partitions.set(partitionKey(id), history);
    return history;
  }
}

export function segmentPaths(machine: Machine, directory: string): string[] {
  return filesOf(machine, directory).filter((path) => path.endsWith('.log'));
}

function filesOf({ disk }: Machine, directory: string): string[] {
  if (!disk.list(LOG_DIRECTORY).some(({ name }) => name === directory)) return [];
  const names = disk.list(`${LOG_DIRECTORY}/${directory}`).map(({ name }) => name);
  return names.map((name) => `${LOG_DIRECTORY}/${directory}/${name}`).sort();
}

export function storedRecords(machine: Machine, directory: string): ReadRecord[] {
  return segmentPaths(machine, directory).flatMap((path) => recordsOf(machine.disk.readFile(path) as Buffer));
}

/** Values are a producer's name and a count. */
function checkOrder(records: readonly ReadRecord[], witness: string): void {
  const last = new Map<string, number>();
  for (const { value } of records) {
    const [producer, count] = String(value).split(':');
    if (Number(count) <= (last.get(producer) ?? -1)) throw new Error(`reordered: ${witness} has ${value} too late`);
    last.set(producer, Number(count));
  }
}
