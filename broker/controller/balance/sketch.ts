import {
  type ClusterImage,
  isActive,
  type PartitionId,
  type PartitionState,
  partitionKey,
} from '../../metadata/image.ts';
import { isLeaving, pinnedZone, targetReplicas } from '../../metadata/layout.ts';
import { neighbours, type Site, siteOf } from '../../metadata/spread.ts';

/** Below this, and below a hundredth of a broker's bytes, a partition is counted rather than weighed. */
const MIN_HEAVY_BYTES = 64 * 1024;

/** Bytes by `partitionKey`. One that is missing is taken to be empty. */
export type Sizes = ReadonlyMap<string, number>;

export interface Tally {
  replicas: number;
  leaders: number;
}

export interface Holder extends Tally, Site {
  readonly id: number;
  readonly isLeaving: boolean;
  readonly isActive: boolean;
  readonly isDemoted: boolean;
  bytes: number;
  readonly byTopic: Map<string, Tally>;
}

export interface Row {
  readonly id: PartitionId;
  readonly state: PartitionState;
  readonly bytes: number;
  readonly factor: number;
  /** The zone that is to lead, if it has a broker. */
  readonly zone: string | undefined;
  /** The first is to lead. */
  holders: readonly Holder[];
}

/** The assignment on paper, where moves cost nothing. Reassignments that are under way count as done. */
export class Sketch {
  /** A topic's partitions are together, and the larger come first. */
  readonly rows: Row[];
  readonly staying: Holder[];
  readonly #heavyBytes: number;

  constructor(image: ClusterImage, sizes: Sizes) {
    const holders = holdersOf(image);
    this.staying = [...holders.values()].filter((holder) => !holder.isLeaving);
    const zones = new Set(this.staying.map(({ zone }) => zone));
    const topics = [...image.topics.values()].map((topic) => {
      const rows = topic.partitions.map((state, partition): Row => {
        const id = { topicId: topic.id, partition };
        const zone = pinnedZone(topic, partition);
        const target = targetReplicas(state);
        const factor = topic.wantedReplicas ?? target.length;
        const bytes = sizes.get(partitionKey(id)) ?? 0;
        const row = { id, state, bytes, factor, zone: zones.has(zone ?? '') ? zone : undefined, holders: [] };
        this.assign(
          row,
          target.flatMap((brokerId) => holders.get(brokerId) ?? []),
        );
        return row;
      });
      return rows.sort((a, b) => b.bytes - a.bytes);
    });
    this.rows = topics.sort(([a], [b]) => (b?.bytes ?? 0) - (a?.bytes ?? 0)).flat();
    const totalBytes = [...holders.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    this.#heavyBytes = Math.max(MIN_HEAVY_BYTES, totalBytes / Math.max(1, this.staying.length) / 100);
  }

  isHeavy(row: Row): boolean {
    return row.bytes >= this.#heavyBytes;
  }

  assign(row: Row, holders: readonly Holder[]): void {
    count(row, -1);
    row.holders = holders;
    count(row, 1);
  }

  replace(row: Row, from: Holder, to: Holder): void {
    this.assign(
      row,
      row.holders.map((holder) => (holder === from ? to : holder)),
    );
  }

  makeLeader(row: Row, leader: Holder): void {
    this.assign(row, [leader, ...row.holders.filter((holder) => holder !== leader)]);
  }
}

export function topicTally(holder: Holder, { id: { topicId } }: Row): Tally {
  const tally = holder.byTopic.get(topicId) ?? { replicas: 0, leaders: 0 };
  holder.byTopic.set(topicId, tally);
  return tally;
}

/** How many of the row's replicas, `apart` aside, are in the zone. */
export function inZone({ holders }: Row, zone: string, apart?: Holder): number {
  return holders.reduce((sum, holder) => sum + Number(holder !== apart && holder.zone === zone), 0);
}

/** How many of the row's other replicas, `apart` aside, share the broker's node, and how many its zone. */
export function crowding({ holders }: Row, broker: Holder, apart?: Holder): [onNode: number, inZone: number] {
  return neighbours(
    broker,
    holders.filter((holder) => holder !== broker && holder !== apart),
  );
}

function count(row: Row, sign: 1 | -1): void {
  for (const [rank, holder] of row.holders.entries()) {
    holder.bytes += sign * row.bytes;
    for (const tally of [holder, topicTally(holder, row)]) {
      tally.replicas += sign;
      if (rank === 0) tally.leaders += sign;
    }
  }
}

function holdersOf(image: ClusterImage): Map<number, Holder> {
  const holders = new Map<number, Holder>();
  for (const broker of [...image.brokers.values()].sort((a, b) => a.id - b.id)) {
    const { id } = broker;
    holders.set(id, {
      ...{ id, ...siteOf(broker), isLeaving: isLeaving(image, id), isActive: isActive(broker) },
      ...{ isDemoted: image.layout.demoted.includes(id), bytes: 0, replicas: 0, leaders: 0, byTopic: new Map() },
    });
  }
  return holders;
}
