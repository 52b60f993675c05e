import { EndTxn } from '../../broker/protocol/messages/end-txn.ts';
import { FindCoordinator } from '../../broker/protocol/messages/find-coordinator.ts';
import { InitProducerId } from '../../broker/protocol/messages/init-producer-id.ts';
import { Produce } from '../../broker/protocol/messages/produce.ts';
import { buildBatch, type NewBatch } from '../../broker/protocol/records/batch-builder.ts';
import { BatchFlag } from '../../broker/protocol/records/batch-header.ts';
import { eventually } from './eventually.ts';
import { ask } from './wire-client.ts';
import { only, type WireTopic } from './wire-topic.ts';

/** A transactional producer that writes to the first partition of one topic, and waits for each marker. */
export class WireTransactions {
  readonly transactionalId: string;
  producer: { producerId: number; producerEpoch: number };
  readonly #topic: WireTopic;
  readonly #coordinatorPort: number;
  #sequence = 0;

  private constructor(topic: WireTopic, id: string, coordinatorPort: number, producer: WireTransactions['producer']) {
    this.transactionalId = id;
    this.producer = producer;
    this.#topic = topic;
    this.#coordinatorPort = coordinatorPort;
  }

  static start(topic: WireTopic, transactionalId: string): Promise<WireTransactions> {
    return eventually(async () => {
      const found = await ask(topic.port(), FindCoordinator, { keyType: 1, coordinatorKeys: [transactionalId] });
      const { port } = only(found.coordinators);
      const request = { transactionalId, transactionTimeoutMs: 600_000 };
      const { errorCode, producerId, producerEpoch } = await ask(port, InitProducerId, request);
      return errorCode === 0 && new WireTransactions(topic, transactionalId, port, { producerId, producerEpoch });
    });
  }

  /** One batch. A string is a record's value. */
  async write(...given: (string | NewBatch['records'][number])[]): Promise<void> {
    const records = given.map((each) => ({
      timestampMs: Date.now(),
      ...(typeof each === 'string' ? { value: each } : each),
    }));
    const batch = buildBatch({
      records,
      ...this.producer,
      baseSequence: this.#sequence,
      flags: BatchFlag.transactional,
    });
    const request = { ...this.#topic.produceRequest(batch), transactionalId: this.transactionalId };
    await eventually(async () => {
      const { responses } = await ask(this.#topic.port(), Produce, request);
      return only(only(responses).partitionResponses).errorCode === 0;
    });
    this.#sequence += records.length;
  }

  async end(outcome: 'commit' | 'abort'): Promise<void> {
    const endOffset = await this.#topic.endOffset();
    const request = { transactionalId: this.transactionalId, ...this.producer, committed: outcome === 'commit' };
    const { producerId, producerEpoch } = await eventually(async () => {
      const ended = await ask(this.#coordinatorPort, EndTxn, request);
      return ended.errorCode === 0 && ended;
    });
    this.producer = { producerId, producerEpoch };
    this.#sequence = 0;
    await eventually(async () => (await this.#topic.endOffset()) > endOffset);
  }
}
