import { apiVersionsV3, initProducerIdV4, type MessageRecord, NumericMap, produceV9 } from '@platformatic/kafka';
import type { Compression } from '../../broker/protocol/records/compression.ts';
import { KafkaError, REQUEST_TIMEOUT_MS, type TopicClient } from './kafka.ts';
import type { NewRecord } from './partitioners.ts';

const ACKS = { all: -1, '1': 1, '0': 0 };
export type Acks = keyof typeof ACKS;

interface Queue {
  readonly records: MessageRecord[];
  /** How many go in one batch. It changes only when a batch is refused, since a retry must be the same batch. */
  batchSize: number;
}

/** Writes records in order. With acks=all it is idempotent, so a retry after a leader change writes nothing twice. */
export class RecordWriter {
  /** By partition, the records that were acknowledged, or with acks=0 sent. */
  readonly written: Record<number, number> = {};
  readonly #client: TopicClient;
  readonly #acks: number;
  readonly #compression: Compression;
  readonly #sequences = new NumericMap();
  #identity = { producerId: -1n, producerEpoch: -1 };

  constructor(client: TopicClient, acks: Acks, compression: Compression) {
    this.#client = client;
    this.#acks = ACKS[acks];
    this.#compression = compression;
  }

  /** Call it again only once it has resolved. */
  async write(records: readonly (NewRecord & { partition: number })[]): Promise<void> {
    const client = this.#client;
    if (this.#acks === ACKS.all && this.#identity.producerId < 0n) await client.persist(() => this.#identify());
    const queues = new Map<number, Queue>();
    for (const { key, value, partition } of records) {
      const queue = queues.get(partition) ?? { records: [], batchSize: records.length };
      queue.records.push({ topic: client.topic, partition, key: key ?? undefined, value });
      queues.set(partition, queue);
    }
    while (queues.size > 0) {
      await client.persist(async () => {
        const sends = [...client.byLeader(queues.keys()).values()].map((partitions) => this.#send(queues, partitions));
        // All must settle before any is sent again.
        for (const result of await Promise.allSettled(sends)) if (result.status === 'rejected') throw result.reason;
      });
    }
  }

  async #identify(): Promise<void> {
    const { errorCode, producerId, producerEpoch } = await this.#client.askAny((connection) =>
      initProducerIdV4.api.async(connection, null, 0, -1n, -1),
    );
    if (errorCode !== 0) throw KafkaError.of(errorCode, 'Cannot get a producer id');
    this.#identity = { producerId, producerEpoch };
  }

  async #send(queues: Map<number, Queue>, partitions: readonly number[]): Promise<void> {
    const { topic } = this.#client;
    const batches = new Map(
      partitions.map((partition) => {
        const queue = queues.get(partition) as Queue;
        return [partition, { queue, records: queue.records.slice(0, queue.batchSize) }];
      }),
    );
    const records = [...batches.values()].flatMap((batch) => batch.records);
    const options = { compression: this.#compression, ...this.#identity, sequences: this.#sequences };
    const response = await this.#client.askLeader(partitions[0] as number, async (connection) => {
      const produced = await produceV9.api.async(connection, this.#acks, REQUEST_TIMEOUT_MS / 2, records, options);
      // With acks=0 nothing else would show that the broker has read the request, and the input would pile up here.
      if (this.#acks === 0) await apiVersionsV3.api.async(connection, 'tidemark', '1');
      return produced;
    });
    const answers = typeof response === 'boolean' ? undefined : (response.responses[0]?.partitionResponses ?? []);
    let failure: KafkaError | undefined;
    for (const [partition, { queue, records: sent }] of batches) {
      const { errorCode = answers ? -1 : 0, errorMessage } = answers?.find(({ index }) => index === partition) ?? {};
      if (errorCode === 0) {
        queue.records.splice(0, sent.length);
        if (queue.records.length === 0) queues.delete(partition);
        this.written[partition] = (this.written[partition] ?? 0) + sent.length;
        this.#sequences.set(`${topic}:${partition}`, (this.written[partition] ?? 0) % 2 ** 31);
        continue;
      }
      const error = KafkaError.of(errorCode, `${topic}/${partition}`, errorMessage);
      const isTooLarge = error.code === 'MESSAGE_TOO_LARGE' || error.code === 'RECORD_LIST_TOO_LARGE';
      if (isTooLarge && sent.length > 1) queue.batchSize = Math.ceil(sent.length / 2);
      else failure = error;
    }
    if (failure !== undefined) throw failure;
  }
}
