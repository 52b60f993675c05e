// What each pool's StatefulSet is made from, also for a pool that the spec no longer lists.
import type { V1PersistentVolumeClaimSpec, V1StatefulSet } from '@kubernetes/client-node';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import {
  completePool,
  DEFAULT_POOL,
  type Pool,
  type PoolSpec,
  poolSchema,
  poolsOf,
} from '../../../crds/cluster-pools.ts';
import { GROUP } from '../../../crds/kind.ts';
import { type BrokerPlace, poolOf, statefulSetName } from '../../../kube/broker-map.ts';
import type { Claim } from '../claims.ts';
import { type Inventory, partOf, statefulSetOf } from './inventory.ts';

/** On a pool's Pods: its own `resources` and `pod`, by which they run on while it is emptied after its removal. */
export const POOL_SPEC_MARK = `${GROUP}/pool-spec`;
const rememberedSchema = poolSchema.pick({ resources: true, pod: true });

/** `brokers` is how many Pods it runs, and `storage` is for new claims. */
export interface RunningPool extends Pool {
  readonly statefulSet: string;
  readonly firstId: number;
  readonly isListed: boolean;
  /** The value of `POOL_SPEC_MARK`. The default pool has none. */
  readonly mark: string | undefined;
}

/** The listed pools, and the others that have a StatefulSet to wind down or brokers to run. */
export function runningPools(spec: ClusterSpec, inventory: Inventory, brokers: readonly BrokerPlace[]): RunningPool[] {
  const { map, statefulSets } = inventory;
  const listed = poolsOf(spec);
  const windingDown = statefulSets.filter((set) => (set.spec?.replicas ?? 0) > 0).map(poolOf);
  const names = new Set([...listed.map(({ name }) => name), ...brokers.map(({ pool }) => pool), ...windingDown]);
  return [...names].map((name) => {
    const own = spec.pools?.find((pool) => pool.name === name);
    const source = name === DEFAULT_POOL ? undefined : (own ?? removedPool(inventory, name));
    const pool = listed.find((each) => each.name === name) ?? completePool(spec, source as PoolSpec);
    const places = brokers.filter((place) => place.pool === name);
    return {
      ...pool,
      brokers: places.length,
      storage: { ...pool.storage, className: classOfNewClaims(inventory, pool, places) },
      statefulSet: statefulSetName(map.cluster, name),
      firstId: map.firstIds.get(name) ?? 0,
      isListed: source === own,
      mark: source && JSON.stringify({ resources: source.resources, pod: source.pod }),
    };
  });
}

export function claimTemplateOf(set: V1StatefulSet | undefined): V1PersistentVolumeClaimSpec | undefined {
  return set?.spec?.volumeClaimTemplates?.[0]?.spec;
}

/** The claims of these brokers that have a volume, or are to get one with data. */
export function claimsInUse(
  { map, claims }: Pick<Inventory, 'map' | 'claims'>,
  places: readonly BrokerPlace[],
): Claim[] {
  return places.flatMap(({ id }) => partOf(map, claims, id) ?? []).filter((claim) => !isVoid(claim));
}

/** It has never had a volume, and names nothing to fill one from. */
export function isVoid({ spec }: Claim): boolean {
  return !spec?.volumeName && spec?.dataSource === undefined && spec?.dataSourceRef === undefined;
}

/** A pool's volumes stay in one class, so one that names another goes on as it was. */
function classOfNewClaims(inventory: Inventory, pool: Pool, places: readonly BrokerPlace[]): string | undefined {
  const wanted = pool.storage.className;
  const classes = claimsInUse(inventory, places).map(({ spec }) => spec?.storageClassName);
  if (classes.length === 0 || (wanted !== undefined && classes.includes(wanted))) return wanted;
  const template = claimTemplateOf(statefulSetOf(inventory, pool.name));
  if (template !== undefined) return template.storageClassName;
  return wanted === undefined ? undefined : classes[0];
}

function removedPool(inventory: Inventory, name: string): PoolSpec {
  const set = statefulSetOf(inventory, name);
  const isOwn = (part: Parameters<typeof poolOf>[0]): boolean => poolOf(part) === name;
  const mark = (set?.spec?.template ?? inventory.pods.find(isOwn))?.metadata?.annotations?.[POOL_SPEC_MARK];
  const claim = claimTemplateOf(set) ?? inventory.claims.find(isOwn)?.spec;
  const storage = { size: claim?.resources?.requests?.storage, className: claim?.storageClassName };
  return { ...remembered(mark), name, brokers: 0, storage };
}

function remembered(mark = '{}'): Pick<PoolSpec, 'resources' | 'pod'> | undefined {
  try {
    return rememberedSchema.parse(JSON.parse(mark));
  } catch {
    // Someone has edited it. The top-level fields then have to do.
    return undefined;
  }
}
