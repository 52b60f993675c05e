import { ENTRY_BYTES, type StateBudget } from '../coordination/state-budget.ts';
import type { CommittedOffset, OffsetRecord } from './offset-records.ts';

/** No less than the record takes in a batch, unless its text is outside ASCII. */
export function offsetBytes({ groupId, topic, value }: Omit<OffsetRecord, 'kind' | 'partition'>): number {
  return ENTRY_BYTES + groupId.length + topic.length + (value?.metadata.length ?? 0);
}

/** One group's offsets. */
export class CommittedOffsets {
  readonly #groupId: string;
  readonly #budget: StateBudget;
  readonly #byTopic = new Map<string, Map<number, CommittedOffset>>();

  constructor(groupId: string, budget: StateBudget) {
    this.#groupId = groupId;
    this.#budget = budget;
  }

  get byTopic(): ReadonlyMap<string, ReadonlyMap<number, CommittedOffset>> {
    return this.#byTopic;
  }

  growthBytes(record: OffsetRecord): number {
    const value = this.#byTopic.get(record.topic)?.get(record.partition);
    return (record.value ? offsetBytes(record) : 0) - (value ? offsetBytes({ ...record, value }) : 0);
  }

  apply(record: OffsetRecord): void {
    const { topic, partition, value } = record;
    this.#budget.usedBytes += this.growthBytes(record);
    const partitions = this.#byTopic.get(topic) ?? new Map<number, CommittedOffset>();
    if (value === null) partitions.delete(partition);
    else partitions.set(partition, value);
    if (partitions.size === 0) this.#byTopic.delete(topic);
    else this.#byTopic.set(topic, partitions);
  }

  /** The records that would delete the chosen offsets. */
  tombstones(isChosen: (topic: string, committed: CommittedOffset, partition: number) => boolean): OffsetRecord[] {
    const records: OffsetRecord[] = [];
    for (const [topic, partitions] of this.#byTopic) {
      for (const [partition, committed] of partitions) {
        if (!isChosen(topic, committed, partition)) continue;
        records.push({ kind: 'offset', groupId: this.#groupId, topic, partition, value: null });
      }
    }
    return records;
  }
}
