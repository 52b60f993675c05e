import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { committedRecords } from '../../support/batches.ts';
import type { World } from '../../world/world.ts';
import { Connections } from '../clients/connections.ts';
import type { Ledger } from './ledger.ts';

/** Reads what is committed, as a consumer with read_committed does. */
export class Reader {
  readonly positions: number[] = [];
  isStopped = false;
  readonly #world: World;
  readonly #topic: TopicState;
  readonly #ledger: Ledger;

  constructor(world: World, topic: TopicState, ledger: Ledger) {
    this.#world = world;
    this.#topic = topic;
    this.#ledger = ledger;
  }

  async follow(partition: number): Promise<void> {
    const { name } = this.#topic;
    const connections = new Connections(this.#world, `reader-${partition}`);
    for (this.positions[partition] = 0; !this.isStopped; await connections.pause(1, 300)) {
      const fetchOffset = this.positions[partition];
      const partitions = [{ partition, fetchOffset, partitionMaxBytes: this.#world.dice.pick([1, 400, 100_000]) }];
      const request = { isolationLevel: 1, maxWaitMs: 800, minBytes: 1, topics: [{ topic: name, partitions }] };
      const fetched = await connections.ask(
        [name, partition],
        [Fetch, 10],
        request,
        ({ responses }) => responses[0].partitions[0],
      );
      // A deposed leader may end before what its successor has served.
      if (fetched.errorCode !== 0) connections.forget();
      const { records, nextOffset = fetchOffset } = committedRecords(
        fetched.records,
        fetched.abortedTransactions ?? [],
      );
      for (const { value, offset } of records) this.#ledger.noteRead(String(value), `${partition}/${offset}`);
      this.positions[partition] = nextOffset;
    }
  }

  /** Waits while a transaction is about to change it. */
  async offsetOf(groupId: string, connections: Connections): Promise<number> {
    const request = { groupId, requireStable: true, topics: [{ name: this.#topic.name, partitionIndexes: [0] }] };
    const answer = await connections.ask([OFFSETS_TOPIC, groupId], [OffsetFetch, 7], request, (response) =>
      response.errorCode === 0 ? response.topics[0].partitions[0] : { ...response, committedOffset: -1 },
    );
    return answer.committedOffset;
  }

  /** A coordinator that has been deposed may briefly tell an old offset, so only the current one must not. */
  async followOffset(groupId: string): Promise<void> {
    const connections = new Connections(this.#world, `reader-${groupId}`);
    for (; !this.isStopped; await connections.pause(10, 600)) {
      const atLeast = this.#ledger.acknowledgedOffset(groupId);
      const wasHealthy = this.#world.isHealthy;
      this.#ledger.noteOffset(await this.offsetOf(groupId, connections), wasHealthy ? atLeast : -1);
    }
  }
}
