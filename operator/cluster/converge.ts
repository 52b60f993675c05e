import type { V1StatefulSet } from '@kubernetes/client-node';
import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import { checkBrokerSettings } from '../../apply/broker-settings.ts';
import { type ClusterStatus, clusterSchema } from '../../crds/cluster.ts';
import { check, describeProblems, type Problem } from '../../crds/problems.ts';
import { brokerIdOf } from '../../kube/names.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { changeNotice, recordEvent } from '../runtime/events.ts';
import { notReady, type Report, type Verdict } from '../runtime/status.ts';
import { deleteUnusedClaims, growClaims } from './claims.ts';
import { bootstrapFields, exposureVerdict } from './external.ts';
import { advanceFormat } from './format.ts';
import { readiness } from './health.ts';
import { advanceRoll } from './roll.ts';
import { balanceVerdict, podsToRun } from './size.ts';
import { spreadVerdict } from './spread.ts';
import { applyKeepingSettings } from './static-settings.ts';
import { type ClusterView, knownBrokers, type Serving } from './view.ts';
import { confirmLayout, type Granted, sendWishes } from './wishes.ts';

/** Takes the next step of every change that the spec asks for. None waits for another to finish. */
export async function converge(
  context: Context,
  cluster: ClusterObject,
  seen: ClusterView,
): Promise<Report<ClusterStatus>> {
  const { api, caches, defaults, metrics } = context;
  const checked = check(clusterSchema, cluster);
  if (!checked.ok) return invalid(checked.problems);
  const { spec } = checked.value;
  const settings = checkBrokerSettings(spec.config);
  if (!settings.ok) return invalid(settings.problems);

  const owner = cluster.metadata;
  const onChange = (sentence: string): Promise<void> =>
    recordEvent(context, 'Cluster', cluster, changeNotice(sentence));
  const wishes = { spec, settings: settings.value, topics: caches.topicsOf(owner), onChange };
  const {
    view: told,
    refused,
    kept: keptDefaults = [],
  } = await tellBrokers(context, cluster, seen, (admin, serving) => sendWishes(admin, wishes, serving));
  const { size, view } = await decideSize(context, cluster, told);
  const desired = { owner, spec, settings: settings.value, brokers: size, defaults };
  const { plan, rejection, kept } = await applyKeepingSettings(context, cluster, desired);
  const claims = caches.claimsOf(owner).filter((claim) => brokerIdOf(claim) < size);
  const storage = await growClaims(api, claims, spec.storage.size);
  const roll = await advanceRoll(context, { cluster, size, plan, view });
  const format = roll.verdict.holds && view.serving ? await advanceFormat(context, cluster, view) : undefined;
  if (spec.deletionPolicy === 'Delete') await deleteSurplusClaims(context, cluster, size, view);

  const pods = caches.podsOf(owner);
  const surplus = pods.filter((pod) => brokerIdOf(pod) >= size).map(({ metadata }) => metadata.name);
  const steps = {
    UpToDate: roll.verdict,
    ...(view.serving && { Balanced: balanceVerdict(owner.name, view, surplus) }),
    StorageReady: storage,
    ...(plan.exposure && { ExternalReady: exposureVerdict(plan.exposure) }),
  };
  const faults: Verdict[] = [];
  if (refused.length > 0) faults.push(notReady('Refused', describeProblems(refused)));
  const allKept = [...keptDefaults, ...kept];
  if (allKept.length > 0) faults.push(notReady('SettingKept', describeProblems(allKept)));
  if (rejection !== undefined) faults.push(notReady('Rejected', rejection));
  const Ready = readiness({ name: owner.name, size, pods, view }, [...faults, ...Object.values(steps), format]);

  const stage = `${roll.outdated} ${dataStage(view, metrics.lagFalls(owner))}`;
  // It has no part in Ready, since a cluster on a single node is as its spec says.
  const Spread = view.serving ? spreadVerdict(owner.name, view) : undefined;
  const fields = bootstrapFields(plan.exposure, cluster, pods);
  return { conditions: { Ready, ...steps, ...(Spread && { Spread }) }, fields, stage };
}

function invalid(problems: readonly Problem[]): Report<ClusterStatus> {
  return { conditions: { Ready: notReady('InvalidSpec', describeProblems(problems)) } };
}

/** If the brokers cannot be told, the objects are still applied: more brokers or another image may be the cure. */
async function tellBrokers(
  { admins }: Context,
  { metadata }: ClusterObject,
  view: ClusterView,
  tell: (admin: AdminClient, view: Serving) => Promise<Granted>,
): Promise<Granted> {
  try {
    return view.serving ? await admins.call(metadata, (admin) => tell(admin, view)) : { view, refused: [] };
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    return { view: { serving: false, error: error.message, answers: view.serving ? [view.info] : [] }, refused: [] };
  }
}

/** The broker that answered may be cut off and behind, so no Pod or claim goes until the controller has confirmed it. */
async function decideSize(
  context: Context,
  cluster: ClusterObject,
  view: ClusterView,
): Promise<{ size: number; view: ClusterView }> {
  const { metadata, spec, status } = cluster;
  const claims = context.caches.claimsOf(metadata);
  const older = claims.filter(
    (claim) => new Date(claim.metadata.creationTimestamp ?? 0) < new Date(metadata.creationTimestamp ?? 0),
  );
  const sizing = {
    wanted: spec.brokers,
    running: await presentSize(context, cluster),
    hasFormed: status?.clusterId !== undefined,
    inherited: Math.max(0, ...older.map((claim) => brokerIdOf(claim) + 1)),
  };
  const size = podsToRun({ ...sizing, view });
  const losesClaims =
    spec.deletionPolicy === 'Delete' &&
    claims.some((claim) => brokerIdOf(claim) >= size && !claim.metadata.deletionTimestamp);
  if (size >= sizing.running && !losesClaims) return { size, view };
  const confirmed = await tellBrokers(context, cluster, view, confirmLayout);
  return { size: podsToRun({ ...sizing, view: confirmed.view }), view: confirmed.view };
}

/** Read afresh, since a cache that lags could undo a growth. While the StatefulSet is replaced, its Pods tell. */
async function presentSize({ api, caches }: Context, { metadata }: ClusterObject): Promise<number> {
  const statefulSet = await api.get<V1StatefulSet>('StatefulSet', metadata);
  return statefulSet?.spec?.replicas ?? Math.max(0, ...caches.podsOf(metadata).map((pod) => brokerIdOf(pod) + 1));
}

/** Only once the controller has forgotten their brokers, which it does when they are drained and gone. */
async function deleteSurplusClaims(
  context: Context,
  cluster: ClusterObject,
  size: number,
  view: ClusterView,
): Promise<void> {
  if (!view.serving || view.layout.brokers !== size || knownBrokers(view) > size) return;
  const claims = context.caches.claimsOf(cluster.metadata);
  const surplus = claims.filter((claim) => brokerIdOf(claim) >= size && !claim.metadata.deletionTimestamp);
  for (const name of await deleteUnusedClaims(context.api, cluster.metadata.namespace, surplus)) {
    const message = `Deleted ${name}, the claim of a broker that was removed.`;
    await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'ClaimDeleted', message });
  }
}

/** Changes as replicas move or catch up. Lag rises and falls with traffic, so it counts only while something is copied. */
function dataStage(view: ClusterView, lagFalls: number): string {
  if (!view.serving) return '';
  const isCopying =
    view.layout.reassigning > 0 || view.brokers.some(({ state, outOfSync }) => state === 'active' && outOfSync > 0);
  return `${view.brokers.map(({ replicas }) => replicas)} ${isCopying ? lagFalls : ''}`;
}
