// Which brokers an edit of a Cluster adds and removes, what it moves, and which volumes it deletes.
import { amountOf } from '../../../apply/quantities.ts';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import { type PoolSpec, poolsOf } from '../../../crds/cluster-pools.ts';
import { BrokerMap } from '../../../kube/broker-map.ts';
import { declaredIds, wantedMembers, withEveryPool } from '../../../kube/pool-ids.ts';
import { brokersNamed, counted, listed, present } from '../../terminal/text.ts';
import { type Difference, fieldDifferences } from './differences.ts';
import type { LiveCluster, StoredResources } from './live.ts';

/** One for each pool that comes or goes, and for each field of another. Their order counts for nothing. */
export function poolDifferences(before: ClusterSpec, after: ClusterSpec): Difference[] {
  const byName = ({ pools = [] }: ClusterSpec): Record<string, Omit<PoolSpec, 'name'>> =>
    Object.fromEntries(pools.map(({ name, ...fields }) => [name, fields]));
  const sizeOf = (spec: ClusterSpec, name: string): number =>
    amountOf(poolsOf(spec).find((pool) => pool.name === name)?.storage.size ?? '');
  return fieldDifferences(byName(before), byName(after), 'pools.').map((each) => {
    const [, name = '', field] = each.field.split('.');
    const effect =
      field === 'resources' || field === 'pod'
        ? "The pool's brokers restart, one at a time."
        : field === 'storage' && sizeOf(after, name) < sizeOf(before, name) && 'Volumes that exist do not shrink.';
    return effect ? { ...each, effect } : each;
  });
}

/** Its brokers may be in zones that the cluster does not have yet. */
export function addsPool({ pools = [] }: ClusterSpec, before: ClusterSpec | undefined): boolean {
  return pools.some(({ name, brokers }) => brokers > (before?.pools?.find((pool) => pool.name === name)?.brokers ?? 0));
}

export interface BrokerChanges {
  /** How many brokers are to hold the replicas. */
  readonly members: number;
  readonly differences: readonly Difference[];
}

export function brokerChanges(spec: ClusterSpec, stored: StoredResources, live: LiveCluster): BrokerChanges {
  const cluster = stored.Cluster.find(({ metadata }) => metadata.name === stored.name) ?? { metadata: stored };
  const objects = { claims: stored.claims };
  const map = withEveryPool(cluster, spec, objects);
  const [declared, members] = [declaredIds(map, spec), wantedMembers(map, spec)];
  const wereDeclared = stored.spec ? declaredIds(BrokerMap.of(cluster, objects), stored.spec) : [];
  const wereMembers = stored.spec ? wantedMembers(map, stored.spec) : [];
  const pods = (ids: readonly number[]): string => listed(ids.map((id) => map.pod(id)));

  const filled = members.filter((id) => !wereMembers.includes(id));
  const emptied = wereMembers.filter((id) => !members.includes(id));
  const replicas = live.brokers.reduce((sum, each) => sum + (emptied.includes(each.id) ? each.replicas : 0), 0);
  const removed = wereDeclared.filter((id) => !declared.includes(id));
  // Those that an earlier edit left behind go too, once the policy is Delete.
  const leftOver = stored.claims
    .flatMap((claim) => map.placeOf(claim)?.id ?? [])
    .filter((id) => !declared.includes(id));
  const isDeleting = spec.deletionPolicy === 'Delete';
  const unused = isDeleting && stored.spec?.deletionPolicy !== 'Delete' ? [...removed, ...leftOver] : removed;
  const claims = listed([...new Set(unused)].sort((a, b) => a - b).map((id) => map.place(id).claim));
  const strays = spec.drainedBrokers?.filter(
    (id) => !declared.includes(id) && !stored.spec?.drainedBrokers?.includes(id),
  );
  const differences = present<Difference>(
    filled.length > 0 && { field: 'replicas', effect: `They are spread to ${pods(filled)}.` },
    emptied.length > 0 && {
      field: 'replicas',
      effect: `${counted(replicas, 'is', 'are')} moved off ${pods(emptied)}.`,
    },
    removed.length > 0 && { field: 'Pods', effect: `Removed once they hold nothing: ${pods(removed)}.` },
    unused.length > 0 && {
      field: 'volumes',
      effect: `${isDeleting ? 'Deleted once they hold nothing' : 'Kept'}: ${claims}.`,
    },
    strays !== undefined &&
      strays.length > 0 && { field: 'drainedBrokers', effect: `The Cluster has no ${brokersNamed(strays)}.` },
  );
  return { members: members.length, differences };
}
