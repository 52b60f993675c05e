import type { StateBudget } from '../coordination/state-budget.ts';
import { offsetBytes } from './committed-offsets.ts';
import type { OffsetRecord } from './records.ts';

type OffsetKey = Pick<OffsetRecord, 'groupId' | 'topic' | 'partition'>;

export interface PendingOffset {
  readonly record: OffsetRecord;
  readonly logOffset: number;
}

/**
 * Offsets in transactions that are still open. Of a key's records the last in the log wins, as it does in compaction,
 * not the last to be committed. So a record that takes effect drops the pending ones before it.
 */
export class PendingOffsets {
  readonly #budget: StateBudget;
  readonly #byProducer = new Map<number, Map<string, PendingOffset>>();

  constructor(budget: StateBudget) {
    this.#budget = budget;
  }

  has(key: OffsetKey): boolean {
    if (this.#byProducer.size === 0) return false;
    const name = nameOf(key);
    return [...this.#byProducer.values()].some((own) => own.has(name));
  }

  ofGroup(groupId: string): OffsetRecord[] {
    const all = [...this.#byProducer.values()].flatMap((own) => [...own.values()]);
    return all.flatMap(({ record }) => (record.groupId === groupId ? record : []));
  }

  add(producerId: number, record: OffsetRecord, logOffset: number): void {
    const own = this.#byProducer.get(producerId) ?? new Map<string, PendingOffset>();
    this.#byProducer.set(producerId, own);
    this.#remove(own, nameOf(record));
    own.set(nameOf(record), { record, logOffset });
    this.#budget.usedBytes += offsetBytes(record);
  }

  /** The transaction is over. */
  take(producerId: number): PendingOffset[] {
    const taken = [...(this.#byProducer.get(producerId)?.values() ?? [])];
    this.#byProducer.delete(producerId);
    for (const { record } of taken) this.#budget.usedBytes -= offsetBytes(record);
    return taken;
  }

  supersede(key: OffsetKey, logOffset: number): void {
    if (this.#byProducer.size === 0) return;
    const name = nameOf(key);
    for (const own of this.#byProducer.values())
      if ((own.get(name)?.logOffset ?? logOffset) < logOffset) this.#remove(own, name);
  }

  #remove(own: Map<string, PendingOffset>, name: string): void {
    const pending = own.get(name);
    own.delete(name);
    if (pending !== undefined) this.#budget.usedBytes -= offsetBytes(pending.record);
  }
}

function nameOf({ groupId, topic, partition }: OffsetKey): string {
  return `${partition}/${topic}/${groupId}`;
}
