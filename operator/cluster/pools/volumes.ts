// Brings each pool's claims to its size and its class, as far as that can be done without moving data.
import type { ClusterSpec } from '../../../crds/cluster.ts';
import { CLASS_REMEDY, poolField, poolsOf } from '../../../crds/cluster-pools.ts';
import { describeProblem } from '../../../crds/problems.ts';
import type { BrokerPlace } from '../../../kube/broker-map.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';
import { recordEvent } from '../../runtime/events.ts';
import { met, notReady, type Verdict } from '../../runtime/status.ts';
import { type Claim, growClaims } from '../claims.ts';
import { listed } from '../pod-state.ts';
import { isOfOtherCluster } from './claim-marks.ts';
import { type Inventory, partOf, statefulSetOf } from './inventory.ts';
import { claimsInUse, claimTemplateOf, isVoid } from './shapes.ts';

/** `brokers` are those that run. A volume that is about to go is left as it is. */
export async function tendVolumes(
  context: Context,
  cluster: ClusterObject,
  inventory: Inventory,
  brokers: readonly BrokerPlace[],
): Promise<Verdict> {
  const { spec } = cluster;
  const verdicts = [
    classVerdict(spec, inventory, brokers),
    unusedVerdict(inventory, brokers, cluster.status?.clusterId),
  ];
  for (const { name, storage, brokers: count } of poolsOf(spec)) {
    const places = brokers.filter(({ pool }) => pool === name).slice(0, count);
    if (places.length === 0) continue;
    for (const claim of misclassedClaims(inventory, places, storage.className))
      await replaceVoidClaim(context, cluster, inventory, claim);
    verdicts.push(await growClaims(context.api, claimsInUse(inventory, places), storage.size));
  }
  const given = verdicts.filter((verdict) => verdict !== undefined);
  const unmet = given.find(({ holds, underway }) => !holds && !underway) ?? given.find(({ holds }) => !holds);
  return (
    unmet ?? (given.length === 1 ? given[0] : undefined) ?? met('Sized', 'No volume is smaller than its pool asks.')
  );
}

export function classVerdict(
  spec: ClusterSpec,
  inventory: Inventory,
  brokers: readonly BrokerPlace[],
): Verdict | undefined {
  for (const { name, storage } of poolsOf(spec)) {
    const places = brokers.filter(({ pool }) => pool === name);
    const claims = claimsInUse(inventory, places);
    const classes = claims.map((claim) => claim.spec?.storageClassName);
    if (storage.className === undefined || claims.length === 0 || classes.includes(storage.className)) continue;
    const named = listed(claims.map(({ metadata }) => metadata.name));
    const remedy = `the claims ${named} have ${classes[0] ? `the class ${classes[0]}` : 'no class'}. ${CLASS_REMEDY}`;
    const field = `${poolField(spec, name)}.storage.className`;
    return notReady('ClassKept', describeProblem({ field, value: storage.className, remedy }));
  }
  return undefined;
}

/** As when a Cluster was applied before its claims were restored. */
export function unusedVerdict(
  { map, claims }: Inventory,
  brokers: readonly BrokerPlace[],
  clusterId: string | undefined,
): Verdict | undefined {
  const misnumbered = claims.filter((claim) => map.isMisnumbered(claim));
  const idle = claims.filter((claim) => map.placeOf(claim) && !brokers.some(({ id }) => id === map.placeOf(claim)?.id));
  const foreign = clusterId === undefined ? [] : idle.filter((claim) => isOfOtherCluster(claim, clusterId));
  const stray = (misnumbered.length > 0 ? misnumbered : foreign).map(({ metadata }) => metadata.name);
  const why = misnumbered.length > 0 ? 'have other ids than their pool' : 'are from a cluster with another id';
  const cause = `The claims ${listed(stray.sort())} ${why}, so no broker uses them.`;
  const remedy =
    'If they hold the data, delete the Cluster under deletionPolicy: Retain, then the newer claims, and apply it again. Otherwise delete them.';
  return stray.length === 0 ? undefined : notReady('ClaimsUnused', `${cause} ${remedy}`);
}

/** Those that were made with a mistyped class, once the StatefulSet would make them with the right one. */
export function misclassedClaims(
  inventory: Inventory,
  places: readonly BrokerPlace[],
  className: string | undefined,
): Claim[] {
  const { map, claims, pods } = inventory;
  return places.flatMap(({ id, pool }) => {
    const claim = partOf(map, claims, id);
    if (claim === undefined || !isVoid(claim) || claim.metadata.deletionTimestamp) return [];
    const isCorrected = claimTemplateOf(statefulSetOf(inventory, pool))?.storageClassName === className;
    const isOther = className !== undefined && claim.spec?.storageClassName !== className;
    return isCorrected && isOther && !partOf(map, pods, id)?.spec?.nodeName ? [claim] : [];
  });
}

async function replaceVoidClaim(
  context: Context,
  cluster: ClusterObject,
  { map }: Inventory,
  claim: Claim,
): Promise<void> {
  const { namespace, name } = claim.metadata;
  // It fails if the claim has been bound meanwhile.
  await context.api.deleteUnchanged('PersistentVolumeClaim', claim);
  await context.api.delete('Pod', { namespace, name: map.placeOf(claim)?.pod ?? '' });
  const message = `Deleted ${name}, which had another class and never got a volume.`;
  await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'ClaimDeleted', message });
}
