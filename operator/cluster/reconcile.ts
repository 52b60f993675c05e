import { slipsOf } from '../../apply/slips.ts';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import type { ClusterStatus } from '../../crds/cluster.ts';
import { isRejection } from '../../kube/api.ts';
import { names } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { readCluster } from '../metrics/cluster-figures.ts';
import { markProvisioned } from '../ownership/restore.ts';
import { recordEvent } from '../runtime/events.ts';
import { setFinalizer } from '../runtime/finalizer.ts';
import { conditionOf, notReady, PAUSED, type Report, writeStatus } from '../runtime/status.ts';
import { warningOf } from '../runtime/warning.ts';
import { removeLeftoverUsers } from '../user/leftovers.ts';
import { brokerConditions } from './broker-conditions.ts';
import { converge } from './converge.ts';
import { finalizeCluster } from './finalize.ts';
import { degradedCondition, healthFields } from './health.ts';
import { deleteUnusedRights } from './last-writes.ts';
import { openListenerWarning } from './listeners/security.ts';
import { UnusableCertificate } from './listeners/supplied-certificates.ts';
import { lossVerdict } from './losses.ts';
import { NameTaken } from './name-taken.ts';
import { serviceDomain } from './plan.ts';
import { PodsRefused } from './pods/refusal.ts';
import { numberPools } from './pools/numbering.ts';
import { finishRemakes } from './pools/remake.ts';
import { poolFields, poolReading } from './pools/status.ts';
import { restoreVerdict, wasApplied } from './restoring.ts';
import { UnusableSecret } from './secrets/ensure.ts';
import { viewCluster } from './view.ts';

/** Brokers' health raises no Kubernetes event, so it is polled. */
const SETTLED_POLL_MS = 5000;
const CHANGING_POLL_MS = 1000;

/** Resolves with how soon to look again. */
export async function reconcileCluster(context: Context, name: ObjectName): Promise<number | undefined> {
  const { api, admins, caches, metrics } = context;
  const cached = caches.clusters.get(name);
  if (cached === undefined || cached.metadata.deletionTimestamp !== undefined) {
    admins.forget(name);
    if (cached === undefined) await deleteUnusedRights(context, name);
    if (cached === undefined || (await finalizeCluster(context, cached))) {
      metrics.forget('Cluster', name);
      return undefined;
    }
    await metrics.observeCluster(name, () => admins.call(name, readCluster));
    metrics.markUnsettled('Cluster', name, { isDeleting: true });
    return CHANGING_POLL_MS;
  }
  const guarded = await setFinalizer(api, caches.clusters, cached, cached.spec.deletionPolicy === 'Delete');
  const marked = wasApplied(guarded) ? await markProvisioned(api, caches.clusters, guarded) : guarded;
  const cluster = await numberPools(context, marked);
  await finishRemakes(api, cluster.metadata);
  const read = admins.call(name, readCluster);
  const [reported, reading] = await Promise.allSettled([
    reportOn(context, cluster),
    read,
    metrics.observeCluster(name, () => read),
  ]);
  if (reported.status === 'rejected') throw reported.reason;
  const survey = reading.status === 'fulfilled' ? reading.value.survey : undefined;
  // It has no part in Ready, since no change of the spec brings records back.
  const Intact = lossVerdict(survey, conditionOf(cluster, 'Intact'));
  const report: Report<ClusterStatus> = Intact
    ? { ...reported.value, conditions: { ...reported.value.conditions, Intact } }
    : reported.value;
  await writeStatus(context, caches.clusters, cluster, report);
  const isNewSpec = cluster.status?.observedGeneration !== cluster.metadata.generation;
  const warning = isNewSpec ? openListenerWarning(cluster.spec) : undefined;
  if (warning !== undefined) await recordEvent(context, 'Cluster', cluster, warning);

  const { Ready } = report.conditions;
  if (Ready?.holds || Ready === PAUSED) metrics.markSettled('Cluster', name);
  else metrics.markUnsettled('Cluster', name, { generation: cluster.metadata.generation, ...report.progress });
  const isChanging = Object.values(report.conditions).some((verdict) => verdict.underway && verdict !== PAUSED);
  return isChanging ? CHANGING_POLL_MS : SETTLED_POLL_MS;
}

async function reportOn(context: Context, cluster: ClusterObject): Promise<Report<ClusterStatus>> {
  const { metadata, spec, status } = cluster;
  const view = await viewCluster(context.admins, metadata);
  // Users are reconciled also while their Cluster is paused or invalid.
  if (view.serving) await removeLeftoverUsers(context, cluster);
  const held = spec.paused ? PAUSED : await restoreVerdict(context, cluster);
  const report: Report<ClusterStatus> = held
    ? { conditions: { Ready: held } }
    : await converge(context, cluster, view).catch(reportObstacle);
  const domain = serviceDomain(names.bootstrapService(metadata.name), metadata.namespace, context.defaults);
  const [map, pods] = [context.caches.brokerMapOf(cluster), context.caches.podsOf(metadata)];
  const ofPools = poolFields(spec, { map, pods, claims: context.caches.claimsOf(metadata) }, view, status);
  context.metrics.observePools(metadata, poolReading(spec, ofPools.pools ?? [], view));
  const fields = {
    bootstrap: `${domain}:${DEFAULT_PORTS.CLIENT}`,
    listeners: status?.listeners,
    externalBootstrap: status?.externalBootstrap,
    externalBootstrapServers: status?.externalBootstrapServers,
    ...healthFields({ map, pods, view }, status),
    ...ofPools,
    ...report.fields,
  };
  const conditions = {
    ...report.conditions,
    ...degradedCondition(view, status),
    ...brokerConditions(cluster, map, view),
    ...warningOf(slipsOf({ kind: 'Cluster', spec })),
  };
  return { ...report, conditions, fields };
}

function reportObstacle(error: unknown): Report<ClusterStatus> {
  if (error instanceof NameTaken) return { conditions: { Ready: notReady('NameTaken', error.message) } };
  if (error instanceof UnusableCertificate)
    return { conditions: { Ready: notReady('UnusableCertificate', error.message) } };
  if (error instanceof UnusableSecret) return { conditions: { Ready: notReady('UnusableSecret', error.message) } };
  if (error instanceof PodsRefused) return { conditions: { Ready: notReady('PodsRefused', error.message) } };
  if (isRejection(error)) return { conditions: { Ready: notReady('Rejected', error.message) } };
  throw error;
}
