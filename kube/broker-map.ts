// Which Pod, claim and StatefulSet a broker id stands for. Nothing else builds or takes apart their names.
//
// A Pod's ordinal is its broker's id. The default pool counts from 0, and each other pool from a multiple of 100. So the
// name and the labels of a single claim tell its pool's range, with no status, uid or owner reference.
import type { V1ObjectMeta, V1StatefulSet } from '@kubernetes/client-node';
import { DEFAULT_POOL, IDS_PER_POOL } from '../crds/cluster-pools.ts';
import { GROUP } from '../crds/kind.ts';

export const DATA_VOLUME = 'data';
/** On the StatefulSets, Pods and claims of every pool but the default one, whose selector cannot change. */
export const POOL_LABEL = `${GROUP}/pool`;
/** On a Cluster, as `fast=100,large=200`. It keeps a range for a pool that has no objects, or none yet. */
export const POOL_IDS_ANNOTATION = `${GROUP}/pool-ids`;

export interface BrokerPlace {
  readonly id: number;
  readonly pool: string;
  readonly statefulSet: string;
  readonly pod: string;
  readonly claim: string;
}

/** A pool, and the first of its ids. */
export type PoolRange = readonly [pool: string, firstId: number];

export type Named = { readonly metadata?: Pick<V1ObjectMeta, 'name' | 'labels' | 'annotations'> };

export interface PoolObjects {
  readonly statefulSets?: readonly V1StatefulSet[];
  readonly pods?: readonly Named[];
  readonly claims?: readonly Named[];
}

export class BrokerMap {
  readonly cluster: string;
  /** Of every pool but the default one. */
  readonly firstIds: ReadonlyMap<string, number>;

  /** Of two ranges for one pool, or two pools for one range, the earlier counts. */
  constructor(cluster: string, ranges: Iterable<PoolRange> = []) {
    const firstIds = new Map<string, number>();
    const taken = new Set<number>();
    for (const [pool, firstId] of ranges) {
      const isRange = pool !== DEFAULT_POOL && firstId > 0 && firstId % IDS_PER_POOL === 0;
      if (!isRange || firstIds.has(pool) || taken.has(firstId)) continue;
      firstIds.set(pool, firstId);
      taken.add(firstId);
    }
    this.cluster = cluster;
    this.firstIds = firstIds;
  }

  /** The objects know better than the annotation, which may have been copied from another Cluster. */
  static of(cluster: Named, { statefulSets = [], pods = [], claims = [] }: PoolObjects = {}): BrokerMap {
    const name = cluster.metadata?.name ?? '';
    const shown = [...pods, ...claims].flatMap((object): PoolRange[] => {
      const id = idIn(name, object);
      return id === undefined ? [] : [[poolOf(object), firstIdOf(id)]];
    });
    const defaultSize = statefulSets.find((set) => poolOf(set) === DEFAULT_POOL)?.spec?.replicas ?? 0;
    const isDefaults = (firstId: number): boolean =>
      firstId < defaultSize || shown.some((range) => range[0] === DEFAULT_POOL && range[1] === firstId);
    const noted = notedRanges(cluster).filter(([, firstId]) => !isDefaults(firstId));
    const agreed = noted.filter(([pool, firstId]) => shown.some((range) => range[0] === pool && range[1] === firstId));
    const running = statefulSets.map((set): PoolRange => [poolOf(set), set.spec?.ordinals?.start ?? 0]);
    return new BrokerMap(name, [...running, ...agreed, ...shown, ...noted]);
  }

  /** From Pods' names by broker id. */
  static ofPodNames(cluster: string, pods: Readonly<Record<string, string>>): BrokerMap {
    const ranges = Object.entries(pods).map(([id, name]): PoolRange => {
      const pool = name.slice(cluster.length + 1, name.lastIndexOf('-'));
      return [pool || DEFAULT_POOL, firstIdOf(Number(id))];
    });
    return new BrokerMap(cluster, ranges);
  }

  /** The value of `POOL_IDS_ANNOTATION`. */
  get annotation(): string {
    const ranges = [...this.firstIds].sort((a, b) => a[1] - b[1]);
    return ranges.map(([pool, firstId]) => `${pool}=${firstId}`).join(',');
  }

  place(id: number): BrokerPlace {
    const firstId = firstIdOf(id);
    const [pool = DEFAULT_POOL] = [...this.firstIds].find((range) => range[1] === firstId) ?? [];
    const statefulSet = statefulSetName(this.cluster, pool);
    return { id, pool, statefulSet, pod: `${statefulSet}-${id}`, claim: `${DATA_VOLUME}-${statefulSet}-${id}` };
  }

  pod(id: number): string {
    return this.place(id).pod;
  }

  /** The first `count` brokers of a pool. None if it has no range yet. */
  placesIn(pool: string, count: number): BrokerPlace[] {
    const firstId = pool === DEFAULT_POOL ? 0 : this.firstIds.get(pool);
    return firstId === undefined ? [] : Array.from({ length: count }, (_, index) => this.place(firstId + index));
  }

  /** Of a Pod or a claim. Undefined for one that only has a broker's labels, such as a copy of its claim. */
  placeOf(object: Named): BrokerPlace | undefined {
    const id = idIn(this.cluster, object);
    const place = id === undefined ? undefined : this.place(id);
    return place?.pool === poolOf(object) ? place : undefined;
  }

  /** It is named as a broker's, but with an id outside its pool's range. */
  isMisnumbered(object: Named): boolean {
    return idIn(this.cluster, object) !== undefined && this.placeOf(object) === undefined;
  }
}

export function statefulSetName(cluster: string, pool: string): string {
  return pool === DEFAULT_POOL ? cluster : `${cluster}-${pool}`;
}

export function statefulSetOfPod(pod: string): string {
  return pod.replace(/-\d+$/, '');
}

/** Of a StatefulSet, a Pod or a claim. */
export function poolOf({ metadata }: Named): string {
  return metadata?.labels?.[POOL_LABEL] ?? DEFAULT_POOL;
}

export function poolLabels(pool: string): Record<string, string> {
  return pool === DEFAULT_POOL ? {} : { [POOL_LABEL]: pool };
}

/** Of the range that has this id. */
export function firstIdOf(id: number): number {
  return id - (id % IDS_PER_POOL);
}

function idIn(cluster: string, object: Named): number | undefined {
  const [, owner, id] = /^(.+)-(0|[1-9]\d{0,8})$/.exec(object.metadata?.name ?? '') ?? [];
  const statefulSet = statefulSetName(cluster, poolOf(object));
  return owner === statefulSet || owner === `${DATA_VOLUME}-${statefulSet}` ? Number(id) : undefined;
}

function notedRanges({ metadata }: Named): PoolRange[] {
  const pairs = metadata?.annotations?.[POOL_IDS_ANNOTATION]?.matchAll(/([a-z][-a-z0-9]*)=(\d{1,4})\b/g) ?? [];
  return [...pairs].map(([, pool = '', firstId]) => [pool, Number(firstId)]);
}
