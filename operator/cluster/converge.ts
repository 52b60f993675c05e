import { LISTENER_RULES } from '../../apply/admission/listener-rules.ts';
import { POD_ADDITION_RULES } from '../../apply/admission/pod-additions.ts';
import { problemsBy } from '../../apply/admission/rule.ts';
import { checkBrokerSettings } from '../../apply/broker-settings.ts';
import { type ClusterStatus, clusterSchema } from '../../crds/cluster.ts';
import { check, describeProblems, type Problem } from '../../crds/problems.ts';
import { declaredIds, wantedMembers } from '../../kube/pool-ids.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { changeNotice, recordEvent } from '../runtime/events.ts';
import { notReady, type Report } from '../runtime/status.ts';
import { advanceFormat } from './format.ts';
import { readiness } from './health.ts';
import { cachedExposure } from './listeners/exposure.ts';
import { bootstrapFields, exposureVerdict } from './listeners/status.ts';
import { establishedIds, withoutUnaddressed } from './listeners/unaddressed.ts';
import { syncLogLevel } from './log-level.ts';
import { readAllottedIds } from './pods/allotted-ids.ts';
import { findObstacle } from './pods/obstacles.ts';
import { markClaims } from './pools/claim-marks.ts';
import { overlapOf } from './pools/inventory.ts';
import { makeRoom } from './pools/make-room.ts';
import { membersMeanwhile, postponedIds, withPostponed } from './pools/postpone.ts';
import { runningPools } from './pools/shapes.ts';
import { decideSize, deleteEmptyStatefulSets, deleteSurplusClaims } from './pools/shrink.ts';
import { balanceVerdict } from './pools/status.ts';
import { takeInventory } from './pools/take-inventory.ts';
import { tendVolumes } from './pools/volumes.ts';
import { advanceReplacement } from './replace.ts';
import { advanceRoll } from './roll.ts';
import { advanceRotation } from './secrets/rotation.ts';
import { spreadVerdict } from './spread.ts';
import { applyKeepingSettings } from './static-settings.ts';
import { syncMetadata, tellBrokers } from './sync-metadata.ts';
import type { ClusterView } from './view.ts';

/** Takes the next step of every change that the spec asks for. None waits for another to finish. */
export async function converge(
  context: Context,
  cluster: ClusterObject,
  seen: ClusterView,
): Promise<Report<ClusterStatus>> {
  const { caches, defaults, metrics } = context;
  const checked = check(clusterSchema, cluster);
  if (!checked.ok) return invalid(checked.problems);
  const { spec } = checked.value;
  const settings = checkBrokerSettings(spec.config);
  if (!settings.ok) return invalid(settings.problems);
  const clashes = problemsBy([...POD_ADDITION_RULES, ...LISTENER_RULES], spec);
  if (clashes.length > 0) return invalid(clashes);
  const inventory = await takeInventory(context, cluster);
  const { map, pods } = inventory;
  const overlap = overlapOf(map, spec);
  if (overlap !== undefined) return invalid([overlap]);

  const owner = cluster.metadata;
  const [declared, members] = [declaredIds(map, spec), wantedMembers(map, spec)];
  const onChange = (sentence: string): Promise<void> =>
    recordEvent(context, 'Cluster', cluster, changeNotice(sentence));
  const toTell = membersMeanwhile(members, postponedIds(cluster, inventory, seen), seen);
  const metadata = { spec, settings: settings.value, members: toTell, topics: caches.topicsOf(owner), onChange };
  const synced = await tellBrokers(context, cluster, seen, async (admin, serving) => {
    await syncLogLevel(admin, metadata);
    return syncMetadata(admin, metadata, serving);
  });
  const size = await decideSize(context, cluster, inventory, synced.view);
  const { brokers, idle, view } = size;
  const established = establishedIds(cluster, inventory, view);
  const started = withoutUnaddressed(brokers, established, cachedExposure(caches, owner, spec, brokers));
  const pools = runningPools(spec, inventory, started);
  const allottedIds = await readAllottedIds(context.api, owner.namespace);
  const desired = { owner, spec, settings: settings.value, brokers, idle, pools, defaults, allottedIds };
  const { plan, secrets, rejection, kept, ...applied } = await applyKeepingSettings(context, cluster, desired);
  const storage = await tendVolumes(context, cluster, inventory, started);
  const replacement = await advanceReplacement(context, cluster, view);
  const roll = await advanceRoll(context, { cluster, places: started, idle, plan, secrets, view });
  const rotation = await advanceRotation(context, cluster, secrets, { isRolled: roll.verdict.holds, idle });
  const format = roll.verdict.holds && view.serving ? await advanceFormat(context, cluster, view) : undefined;
  await markClaims(context.api, inventory, view);
  await makeRoom(context, cluster, inventory, size);
  await deleteEmptyStatefulSets(context, inventory, pools);
  await deleteSurplusClaims(context, cluster, size);

  const ids = brokers.map(({ id }) => id);
  const surplusPods = pods
    .map(({ metadata }) => metadata.name)
    .filter((name) => !brokers.some(({ pod }) => pod === name));
  const balance = { map, declared, members, awaited: synced.awaited, surplusPods };
  const exposed = exposureVerdict(plan.exposure, applied.routeFault);
  const steps = {
    UpToDate: withPostponed(
      roll.verdict,
      declared.flatMap((id) => (ids.includes(id) ? [] : map.pod(id))),
    ),
    ...(view.serving && { Balanced: balanceVerdict(balance, view) }),
    StorageReady: storage,
    ...(exposed && { ExternalReady: exposed }),
  };
  const faults = [replacement ?? (await findObstacle(context, owner))];
  if (synced.refused.length > 0) faults.push(notReady('Refused', describeProblems(synced.refused)));
  const allKept = [...(synced.kept ?? []), ...kept];
  if (allKept.length > 0) faults.push(notReady('SettingKept', describeProblems(allKept)));
  if (rejection !== undefined) faults.push(notReady('Rejected', rejection));
  if (applied.certificateFault !== undefined) faults.push(applied.certificateFault);
  // Balancing waits for those that are held back, and would hide why.
  if (exposed !== undefined && started.length < brokers.length) faults.push(exposed);
  const needed = started.map(({ id }) => id).filter((id) => !idle.includes(id));
  const Ready = readiness({ map, needed, pods, view }, [...faults, ...Object.values(steps), rotation, format]);

  const progress = { outdatedPods: roll.outdated, data: dataProgress(view, metrics.lagFalls(owner)) };
  // It has no part in Ready, since a cluster on a single node is as its spec says.
  const Spread = view.serving ? spreadVerdict(map, view) : undefined;
  const fields = bootstrapFields(plan.exposure, cluster, { members, pods }, defaults);
  return { conditions: { Ready, ...steps, ...(Spread && { Spread }) }, fields, progress };
}

function invalid(problems: readonly Problem[]): Report<ClusterStatus> {
  return { conditions: { Ready: notReady('InvalidSpec', describeProblems(problems)) } };
}

/** What changes as replicas move or catch up. Lag also falls with traffic, so that counts only while data is copied. */
function dataProgress(view: ClusterView, lagFalls: number): object | undefined {
  if (!view.serving) return undefined;
  const isCopying =
    view.layout.reassigning > 0 || view.brokers.some(({ state, outOfSync }) => state === 'active' && outOfSync > 0);
  return { replicasByBroker: view.brokers.map(({ replicas }) => replicas), lagFalls: isCopying ? lagFalls : undefined };
}
