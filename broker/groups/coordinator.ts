import type { OutcomeOf } from '../controller/requests.ts';
import { type ClusterImage, EMPTY_IMAGE, topicNamed } from '../metadata/image.ts';
import { accept, ErrorCode, type Outcome, refuse } from '../protocol/error-codes.ts';
import type { ServedPartition } from '../replication/served-partition.ts';
import type { CoordinatorContext } from './context.ts';
import type { GroupTable } from './group-table.ts';
import { newOffsetsTopic, OFFSETS_TOPIC, partitionOfGroup } from './offsets-topic.ts';
import { Shard } from './shard.ts';

/** Most loads are over sooner than a client that was turned away would come back. */
export const LOAD_WAIT_MS = 500;
const CREATION_TIMEOUT_MS = 2000;

const NOT_COORDINATOR = refuse(ErrorCode.NOT_COORDINATOR, 'This broker does not coordinate the group.');
const LOADING = refuse(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, 'The coordinator is loading its groups.');

/** Coordinates the groups of each partition of __consumer_offsets that this broker leads. */
export class GroupCoordinator {
  readonly #context: CoordinatorContext;
  readonly #shards = new Map<number, Shard>();
  #topics: ClusterImage['topics'] = EMPTY_IMAGE.topics;
  #creation: Promise<OutcomeOf<'createTopics'>[]> | undefined;
  #isStopped = false;

  constructor(context: CoordinatorContext) {
    this.#context = context;
  }

  /** Call whenever the replicas have been given new roles. */
  followLeadership(): void {
    if (this.#isStopped) return;
    const { image, host } = this.#context;
    for (const [partition, shard] of this.#shards) {
      if (shard.isTermOf(this.#replica(partition))) continue;
      shard.end();
      this.#shards.delete(partition);
    }
    for (const partition of topicNamed(image, OFFSETS_TOPIC)?.partitions.keys() ?? []) this.#takeOver(partition);

    const before = this.#topics;
    this.#topics = image.topics;
    if (before === image.topics || [...before.keys()].every((id) => image.topics.has(id))) return;
    for (const shard of this.#shards.values()) {
      host.clock.soon(() => shard.state === 'serving' && shard.table.removeOffsetsOfDeletedTopics());
    }
  }

  stop(): void {
    this.#isStopped = true;
    for (const shard of this.#shards.values()) shard.end();
    this.#shards.clear();
  }

  /** Creates __consumer_offsets unless it exists. A refusal says why it is still missing. */
  async ensureTopic(): Promise<Outcome<null>> {
    const exists = (): boolean => this.#context.image.topicIdsByName.has(OFFSETS_TOPIC);
    if (exists()) return accept(null);
    const options = { timeoutMs: CREATION_TIMEOUT_MS };
    this.#creation ??= this.#context.controller
      .request('createTopics', [newOffsetsTopic(this.#context)], options)
      .finally(() => {
        this.#creation = undefined;
      });
    const [outcome] = await this.#creation;
    if (exists() || outcome?.ok !== false) return accept(null);
    return refuse(ErrorCode.COORDINATOR_NOT_AVAILABLE, `${OFFSETS_TOPIC} cannot be created. ${outcome.message}`);
  }

  /** The id of the group's coordinator, or -1. */
  locate(groupId: string): number {
    const partitions = topicNamed(this.#context.image, OFFSETS_TOPIC)?.partitions;
    return partitions?.[partitionOfGroup(groupId, partitions.length)]?.leader ?? -1;
  }

  /** For the rebalance protocol, which itself holds back an answer until what it rests on is acknowledged. */
  withTable<Value>(groupId: string, act: (table: GroupTable) => Value | Promise<Value>): Promise<Outcome<Value>> {
    return whenServing(this.#shardOf(groupId), async ({ table }) => accept(await act(table)));
  }

  /** Yields what `act` gave once all that it saw or wrote is acknowledged. */
  durably<Value>(groupId: string, act: (table: GroupTable) => Value): Promise<Outcome<Value>> {
    return whenServing(this.#shardOf(groupId), (shard) => acknowledged(shard, act));
  }

  /** The same, for each of this broker's tables. */
  durablyInAll<Value>(act: (table: GroupTable) => Value): Promise<Outcome<Value>[]> {
    return Promise.all(
      [...this.#shards.values()].map((each) => whenServing(each, (shard) => acknowledged(shard, act))),
    );
  }

  /** For reports, by partition. It waits for nothing, so a table may hold writes that are not yet acknowledged. */
  servingTables(): Map<number, GroupTable> {
    const serving = [...this.#shards].filter(([, shard]) => shard.state === 'serving');
    return new Map(serving.map(([partition, { table }]) => [partition, table]));
  }

  #shardOf(groupId: string): Shard | undefined {
    const partitions = topicNamed(this.#context.image, OFFSETS_TOPIC)?.partitions;
    return partitions && this.#takeOver(partitionOfGroup(groupId, partitions.length));
  }

  /** The partition's shard, which is started if this broker leads and has none. */
  #takeOver(partition: number): Shard | undefined {
    const current = this.#shards.get(partition);
    if (current !== undefined || this.#isStopped) return current;
    const replica = this.#replica(partition);
    if (replica?.check(-1, 'leader') !== ErrorCode.NONE) return undefined;
    const shard = new Shard(this.#context, replica, () => {
      this.#shards.delete(partition);
      this.#context.host.clock.soon(() => this.#takeOver(partition));
    });
    this.#shards.set(partition, shard);
    return shard;
  }

  #replica(partition: number): ServedPartition | undefined {
    const topicId = this.#context.image.topicIdsByName.get(OFFSETS_TOPIC);
    return topicId === undefined ? undefined : this.#context.partitions.find(topicId, partition);
  }
}

async function whenServing<Value>(
  shard: Shard | undefined,
  act: (shard: Shard) => Promise<Outcome<Value>>,
): Promise<Outcome<Value>> {
  if (shard?.state === 'loading') await shard.loaded(LOAD_WAIT_MS);
  if (shard === undefined || shard.state === 'ended') return NOT_COORDINATOR;
  return shard.state === 'loading' ? LOADING : act(shard);
}

async function acknowledged<Value>(shard: Shard, act: (table: GroupTable) => Value): Promise<Outcome<Value>> {
  const value = act(shard.table);
  const errorCode = await shard.journal.acknowledged();
  return errorCode === ErrorCode.NONE ? accept(value) : refuse(errorCode, "The group's state is not replicated.");
}
