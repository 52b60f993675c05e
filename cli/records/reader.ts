import { fetchV12, IS_CONTROL, listOffsetsV7, type RecordsBatch } from '@platformatic/kafka';
import { KafkaError, type TopicClient } from './kafka.ts';

export const EARLIEST = -2n;
export const LATEST = -1n;
const WAIT_MS = 500;
const FETCH_BYTES = 4 * 1024 * 1024;
const PARTITION_BYTES = 512 * 1024;
const LOG_APPEND_TIME = 0b1000;

/** Offsets, by partition. */
export type Positions = Map<number, bigint>;

export interface ReadRecord {
  readonly partition: number;
  readonly offset: bigint;
  readonly timestampMs: bigint;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly (readonly [Buffer | null, Buffer | null])[];
}

/** The first offsets at or after the time, or at EARLIEST or LATEST. It is -1 where no record is that late. */
export function offsetsAt(client: TopicClient, partitions: readonly number[], timestamp: bigint): Promise<Positions> {
  return client.persist(async () => {
    const requests = [...client.byLeader(partitions).values()].map(async (led) => {
      const asked = led.map((partitionIndex) => ({ partitionIndex, currentLeaderEpoch: -1, timestamp }));
      const { topics } = await client.askLeader(led[0] as number, (connection) =>
        listOffsetsV7.api.async(connection, -1, 0, [{ name: client.topic, partitions: asked }]),
      );
      return topics.flatMap((topic) => topic.partitions);
    });
    const answers = (await Promise.all(requests)).flat();
    const failed = answers.find(({ errorCode }) => errorCode !== 0);
    if (failed !== undefined) throw KafkaError.of(failed.errorCode, `${client.topic}/${failed.partitionIndex}`);
    return new Map(answers.map(({ partitionIndex, offset }) => [partitionIndex, offset]));
  });
}

interface Fetched {
  readonly partitions: readonly number[];
  readonly records: readonly ReadRecord[];
}

/** Reads partitions from their leaders, each leader at its own pace, and no further ahead than one fetch. */
export class RecordReader {
  readonly #client: TopicClient;
  readonly #positions: Positions;
  readonly #ends: Positions | undefined;
  readonly #onGap: (partition: number, from: bigint, to: bigint) => void;
  #turn = 0;

  /** Without `ends` it waits for more. `onGap` is told of records that were deleted before they were read. */
  constructor(
    client: TopicClient,
    starts: Positions,
    ends: Positions | undefined,
    onGap: (partition: number, from: bigint, to: bigint) => void,
  ) {
    this.#client = client;
    this.#positions = new Map(starts);
    this.#ends = ends;
    this.#onGap = onGap;
  }

  async *read(): AsyncGenerator<readonly ReadRecord[]> {
    const running = new Set<Promise<unknown>>();
    const arrived: (Fetched | Error)[] = [];
    for (let idle: readonly number[] = [...this.#positions.keys()]; ; ) {
      const unfinished = idle.filter((partition) => !this.#isPastEnd(partition, this.#positions.get(partition) ?? 0n));
      for (const partitions of this.#client.byLeader(unfinished).values()) {
        const fetch: Promise<unknown> = this.#client
          .persist(() => this.#fetch(partitions))
          .catch((error: Error) => error)
          .then((result) => {
            arrived.push(result);
            running.delete(fetch);
          });
        running.add(fetch);
      }
      if (arrived.length === 0 && running.size > 0) await Promise.race(running);
      const next = arrived.shift();
      if (next === undefined) return;
      if (next instanceof Error) throw next;
      if (next.records.length > 0) yield next.records;
      idle = next.partitions;
    }
  }

  /** If the partitions no longer share a leader, it reads nothing, and they are grouped anew. */
  async #fetch(partitions: readonly number[]): Promise<Fetched> {
    const client = this.#client;
    if (client.byLeader(partitions).size > 1) return { partitions, records: [] };
    // A full response leaves out the last partitions, so they take turns to be first.
    const first = this.#turn++ % partitions.length;
    const asked = [...partitions.slice(first), ...partitions.slice(0, first)].map((partition) => ({
      partition,
      fetchOffset: this.#positions.get(partition) ?? 0n,
      currentLeaderEpoch: -1,
      lastFetchedEpoch: -1,
      partitionMaxBytes: PARTITION_BYTES,
    }));
    const topics = [{ topicId: client.topic, partitions: asked }];
    const response = await client.askLeader(partitions[0] as number, (connection) =>
      fetchV12.api.async(connection, WAIT_MS, 1, FETCH_BYTES, 0, 0, -1, topics, [], ''),
    );
    if (response.errorCode !== 0) throw KafkaError.of(response.errorCode, `Topic ${client.topic}`);
    const answers = response.responses.flatMap((topic) => topic.partitions);
    for (const { partitionIndex, errorCode } of answers.filter((answer) => answer.errorCode !== 0)) {
      const error = KafkaError.of(errorCode, `${client.topic}/${partitionIndex}`);
      if (error.code !== 'OFFSET_OUT_OF_RANGE') throw error;
      await this.#skipDeleted(partitionIndex);
    }
    return {
      partitions,
      records: answers.flatMap(({ partitionIndex, records = [] }) => this.#take(partitionIndex, records)),
    };
  }

  async #skipDeleted(partition: number): Promise<void> {
    const position = this.#positions.get(partition) ?? 0n;
    const start = (await offsetsAt(this.#client, [partition], EARLIEST)).get(partition) ?? 0n;
    if (start <= position) throw new Error(`${this.#client.topic}/${partition} ends before offset ${position}.`);
    this.#onGap(partition, position, start);
    this.#positions.set(partition, start);
  }

  #take(partition: number, batches: readonly RecordsBatch[]): ReadRecord[] {
    const position = this.#positions.get(partition) ?? 0n;
    const last = batches.at(-1);
    // Compaction may have removed a batch's last records, so only its header says where the next one starts.
    if (last !== undefined) this.#positions.set(partition, last.firstOffset + BigInt(last.lastOffsetDelta) + 1n);
    return batches
      .filter(({ attributes }) => (attributes & IS_CONTROL) === 0)
      .flatMap(({ records, firstOffset, firstTimestamp, maxTimestamp, attributes }) =>
        records.map(({ offsetDelta, timestampDelta, key, value, headers }) => ({
          partition,
          offset: firstOffset + BigInt(offsetDelta),
          timestampMs: attributes & LOG_APPEND_TIME ? maxTimestamp : firstTimestamp + timestampDelta,
          ...{ key, value, headers },
        })),
      )
      .filter(({ offset }) => offset >= position && !this.#isPastEnd(partition, offset));
  }

  #isPastEnd(partition: number, offset: bigint): boolean {
    return this.#ends !== undefined && offset >= (this.#ends.get(partition) ?? 0n);
  }
}
