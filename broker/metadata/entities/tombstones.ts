import type { Entity } from './entity.ts';

/** The order for a broker to delete its logs of these partitions. */
export interface Tombstone {
  readonly brokerId: number;
  readonly topicId: string;
  readonly partitions: readonly number[];
}

export function tombstoneKey(brokerId: number, topicId: string): string {
  return `${brokerId}/${topicId}`;
}

/** By `tombstoneKey`. A record with no partitions removes the tombstone. */
export const TOMBSTONES: Entity<string, Tombstone, { readonly type: 'tombstone'; readonly tombstone: Tombstone }> = {
  fields: { tombstone: { tombstone: true } },
  apply({ tombstone }, tombstones): void {
    const key = tombstoneKey(tombstone.brokerId, tombstone.topicId);
    if (tombstone.partitions.length === 0) tombstones.delete(key);
    else tombstones.set(key, tombstone);
  },
  snapshot: (tombstone) => [{ type: 'tombstone', tombstone }],
};
