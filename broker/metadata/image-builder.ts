import { aclKey } from './acls.ts';
import { type ClusterImage, type PartitionId, type PartitionState, type TopicState, tombstoneKey } from './image.ts';
import { quotaKey } from './quotas.ts';
import { fromRow, MAX_TOPIC_PARTITIONS, type MetadataRecord, toRow } from './records.ts';

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };
type MapName = 'brokers' | 'topics' | 'topicIdsByName' | 'brokerConfigs' | 'tombstones' | 'users' | 'acls' | 'quotas';
type WritableMap<T> = T extends ReadonlyMap<infer Key, infer Value> ? Map<Key, Value> : never;

/** The next image, in the making. It copies only what it changes, so that readers can find changes by identity. */
export class ImageBuilder {
  readonly records: MetadataRecord[] = [];
  readonly #base: ClusterImage;
  readonly #image: Writable<ClusterImage>;

  constructor(base: ClusterImage) {
    this.#base = base;
    this.#image = { ...base };
  }

  /** Shows every change so far, and changes with the next. */
  get image(): ClusterImage {
    return this.#image;
  }

  add(record: MetadataRecord): void {
    this.records.push(record);
    this.#apply(record);
  }

  /** The commit is then written in that format. A lower one changes nothing. */
  raiseFormat(format: number): void {
    this.#image.format = Math.max(this.#image.format, format);
  }

  setPartition({ topicId, partition }: PartitionId, state: PartitionState): void {
    const last = this.records.at(-1);
    if (last?.type === 'partitions' && last.topicId === topicId) last.rows.push([partition, toRow(state)]);
    else this.records.push({ type: 'partitions', topicId, rows: [[partition, toRow(state)]] });
    this.#ownPartitions(topicId)[partition] = state;
  }

  #apply(record: MetadataRecord): void {
    switch (record.type) {
      case 'controller':
        this.#image.clusterId = record.clusterId;
        this.#image.controllerId = record.brokerId;
        this.#image.rebuilds = record.rebuilds;
        return;
      case 'broker':
        this.#own('brokers').set(record.broker.id, record.broker);
        return;
      case 'brokerRemoved':
        this.#own('brokers').delete(record.id);
        this.#own('brokerConfigs').delete(record.id);
        return;
      case 'layout':
        this.#image.layout = record.layout;
        return;
      case 'topicGoal': {
        const { id, wantedReplicas, leaderZones } = record;
        this.#own('topics').set(id, { ...this.#topic(id), wantedReplicas, leaderZones });
        return;
      }
      case 'topic': {
        const { id, name, config } = record;
        this.#own('topics').set(id, { partitions: [], ...this.#image.topics.get(id), id, name, config });
        this.#own('topicIdsByName').set(name, id);
        return;
      }
      case 'topicRemoved':
        this.#own('topicIdsByName').delete(this.#topic(record.id).name);
        this.#own('topics').delete(record.id);
        return;
      case 'partitions': {
        const partitions = this.#ownPartitions(record.topicId);
        for (const [index, row] of record.rows) {
          if (index < 0 || index >= MAX_TOPIC_PARTITIONS) throw new Error(`a metadata record names partition ${index}`);
          partitions[index] = fromRow(row);
        }
        return;
      }
      case 'topicDefaults':
        this.#image.topicDefaults = record.config;
        return;
      case 'brokerConfig':
        if (Object.keys(record.config).length === 0) this.#own('brokerConfigs').delete(record.brokerId);
        else this.#own('brokerConfigs').set(record.brokerId, record.config);
        return;
      case 'tombstone': {
        const key = tombstoneKey(record.tombstone.brokerId, record.tombstone.topicId);
        if (record.tombstone.partitions.length === 0) this.#own('tombstones').delete(key);
        else this.#own('tombstones').set(key, record.tombstone);
        return;
      }
      case 'user':
        this.#own('users').set(record.user.name, record.user);
        return;
      case 'userRemoved':
        this.#own('users').delete(record.name);
        return;
      case 'acl':
        this.#own('acls').set(aclKey(record.acl), record.acl);
        return;
      case 'aclRemoved':
        this.#own('acls').delete(aclKey(record.acl));
        return;
      case 'quota':
        if (Object.keys(record.quota.rates).length === 0) this.#own('quotas').delete(quotaKey(record.quota.entity));
        else this.#own('quotas').set(quotaKey(record.quota.entity), record.quota);
        return;
      case 'producerIds':
        this.#image.nextProducerId = record.next;
        return;
      default:
        // Only its type is shown, since a record may hold keys.
        throw new Error(`unknown metadata record ${JSON.stringify(record satisfies never, ['type'])}`);
    }
  }

  #own<Name extends MapName>(name: Name): WritableMap<ClusterImage[Name]> {
    const map: ReadonlyMap<unknown, unknown> = this.#image[name];
    if (map === this.#base[name]) Object.assign(this.#image, { [name]: new Map(map) });
    return this.#image[name] as unknown as WritableMap<ClusterImage[Name]>;
  }

  #ownPartitions(topicId: string): PartitionState[] {
    const topic = this.#topic(topicId);
    if (topic.partitions !== this.#base.topics.get(topicId)?.partitions) return topic.partitions as PartitionState[];
    const partitions = [...topic.partitions];
    this.#own('topics').set(topicId, { ...topic, partitions });
    return partitions;
  }

  #topic(topicId: string): TopicState {
    const topic = this.#image.topics.get(topicId);
    if (topic === undefined) throw new Error(`a metadata record names the unknown topic id ${topicId}`);
    return topic;
  }
}
