import type { Ids } from '../../metadata/id-lists.ts';
import type { ClusterImage } from '../../metadata/image.ts';
import { usableBrokers } from '../../metadata/layout.ts';
import { brokersShareNode, neighbours, type Site, siteOf } from '../../metadata/spread.ts';

/** One replica goes from one broker to another. */
export interface Swap {
  readonly from: number;
  readonly to: number;
}

/** Nodes are always kept apart. Zones are looked at only after one has changed, so that an assignment by hand stays. */
export function mayNeedSeparating(image: ClusterImage): boolean {
  return image.layout.spreading === true || brokersShareNode(image);
}

/** Finds the swaps that take a partition's replicas further apart. */
export class Separation {
  readonly #image: ClusterImage;
  readonly #isDue: boolean;
  /** Many partitions have the same replicas. */
  readonly #known = new Map<string, Swap[]>();

  constructor(image: ClusterImage) {
    this.#image = image;
    this.#isDue = mayNeedSeparating(image);
  }

  /**
   * Each leaves fewer pairs of replicas on one node, or as many and fewer in one zone, so swapping comes to an end.
   * The first replica stays, since its neighbour can go just as well. So no leader changes.
   */
  swapsFor(replicas: Ids): readonly Swap[] {
    if (!this.#isDue) return [];
    const key = replicas.join();
    const swaps = this.#known.get(key) ?? replicas.slice(1).flatMap((from) => this.#swapsOf(replicas, from));
    this.#known.set(key, swaps);
    return swaps;
  }

  #swapsOf(replicas: Ids, from: number): Swap[] {
    const { layout } = this.#image;
    const others = this.#sitesOf(replicas.filter((id) => id !== from));
    const [site] = this.#sitesOf([from]);
    const [onNode, inZone] = site === undefined ? [0, 0] : neighbours(site, others);
    if (onNode === 0 && (inZone === 0 || !layout.spreading)) return [];
    const receivers = usableBrokers(this.#image).filter((broker) => {
      if (replicas.includes(broker.id)) return false;
      const [onNewNode, inNewZone] = neighbours(siteOf(broker), others);
      // A broker that has yet to name its node or zone may turn out to be in the very same one.
      if (onNewNode !== onNode) return onNewNode < onNode && broker.node !== undefined;
      return layout.spreading === true && inNewZone < inZone && broker.zone !== null;
    });
    return receivers.map(({ id }) => ({ from, to: id }));
  }

  #sitesOf(ids: Ids): Site[] {
    return ids.flatMap((id) => this.#image.brokers.get(id) ?? []).map(siteOf);
  }
}
