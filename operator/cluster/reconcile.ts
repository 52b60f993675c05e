import { DEFAULT_PORTS } from '../../broker/metadata/broker-config.ts';
import { leaseName } from '../../broker/store/object-store.ts';
import { clusterSchema } from '../../crds/cluster.ts';
import { API_VERSION, CLUSTER_LABEL } from '../../crds/kind.ts';
import { check, describeProblems, type Problem } from '../../crds/problems.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { hasStatus } from '../kube/api.ts';
import { hasFinalizer, setFinalizer } from '../kube/finalizer.ts';
import type { KubeObject, ObjectName } from '../kube/objects.ts';
import { notReady, type Report, writeStatus } from '../kube/status.ts';
import { checkBrokerSettings } from './broker-properties.ts';
import { clusterReport } from './health.ts';
import type { ManagedKind, Manifest } from './manifests.ts';
import { NameTaken } from './name-taken.ts';
import { MANAGED_BY_LABEL, MANAGER, names, selectorLabels, selectorText } from './names.ts';
import { type ClusterPlan, type DesiredCluster, planCluster, serviceDomain } from './plan.ts';
import { ensureSecrets } from './secrets.ts';

/** Brokers' health raises no Kubernetes event, so it is polled. */
const SETTLED_POLL_MS = 5000;
const UNSETTLED_POLL_MS = 2000;

/** Resolves with how soon to look again. */
export async function reconcileCluster(context: Context, name: ObjectName): Promise<number | undefined> {
  const cluster = context.caches.clusters.get(name);
  if (cluster === undefined || cluster.metadata.deletionTimestamp !== undefined) {
    context.admins.forget(name);
    return cluster && finalize(context, cluster);
  }
  await setFinalizer(context.api, 'Cluster', cluster, cluster.spec.deletionPolicy === 'Delete');
  const report = await converge(context, cluster).catch(reportObstacle);
  await writeStatus(context.api, 'Cluster', cluster, report);
  return report.conditions.Ready?.holds ? SETTLED_POLL_MS : UNSETTLED_POLL_MS;
}

async function converge(context: Context, cluster: ClusterObject): Promise<Report> {
  const { admins, caches, defaults } = context;
  const checked = check(clusterSchema, cluster);
  if (!checked.ok) return invalid(checked.problems);
  const settings = checkBrokerSettings(checked.value.spec.config);
  if (!settings.ok) return invalid(settings.problems);

  const owner = cluster.metadata;
  const plan = await applyCluster(context, { owner, spec: checked.value.spec, settings: settings.value, defaults });
  const info = await admins.call(owner, (admin) => admin.cluster()).catch((error: Error) => error);
  const bootstrap = `${serviceDomain(names.bootstrapService(owner.name), owner.namespace, defaults)}:${DEFAULT_PORTS.CLIENT}`;
  return clusterReport({ name: owner.name, bootstrap, plan, pods: caches.podsOf(owner), info });
}

function invalid(problems: readonly Problem[]): Report {
  return { conditions: { Ready: notReady('InvalidSpec', describeProblems(problems)) } };
}

function reportObstacle(error: unknown): Report {
  if (error instanceof NameTaken) return { conditions: { Ready: notReady('NameTaken', error.message) } };
  // A quota, an admission policy, or a value that only the API server can judge.
  if (hasStatus(error, 400, 403, 422)) return { conditions: { Ready: notReady('Rejected', error.message) } };
  throw error;
}

async function applyCluster(context: Context, desired: DesiredCluster): Promise<ClusterPlan> {
  const { api, caches } = context;
  const observed = {
    find: (kind: ManagedKind, name: ObjectName): KubeObject | undefined => caches.managed[kind].get(name),
    zonesByNode: caches.zonesByNode(),
    secretsHash: await ensureSecrets(api, desired.owner),
  };
  const plan = planCluster(desired, observed);
  if (plan.writes.length === 0) return plan;

  // A cache that lags could undo a scale-up, and it holds nothing of what others made: plan writes from fresh reads.
  const fresh = new Map<string, KubeObject | undefined>();
  for (const write of plan.writes) fresh.set(`${write.kind}/${write.name.name}`, await readOwn(context, write));
  const confirmed = planCluster(desired, {
    ...observed,
    find: (kind, name) =>
      fresh.has(`${kind}/${name.name}`) ? fresh.get(`${kind}/${name.name}`) : observed.find(kind, name),
  });
  for (const { kind, name, object } of confirmed.writes) await api.apply(kind, name, object);
  return confirmed;
}

/** Never lets the operator take over an object that merely has the same name. */
async function readOwn({ api }: Context, { kind, name }: Manifest): Promise<KubeObject | undefined> {
  const object = await api.get(kind, name);
  if (object === undefined || object.metadata.labels?.[MANAGED_BY_LABEL] === MANAGER) return object;
  if (object.metadata.ownerReferences?.some((owner) => owner.apiVersion === API_VERSION)) return object;
  const message = `The ${kind} ${name.name} exists and is not the operator's. Remove it, or give the Cluster another name.`;
  throw new NameTaken(message);
}

/** The data goes only after the brokers have: one that still ran would write the metadata again from its copy. */
async function finalize({ api }: Context, cluster: ClusterObject): Promise<number | undefined> {
  if (!hasFinalizer(cluster)) return undefined;
  const { namespace, name } = cluster.metadata;
  // Read afresh: if the cache is behind, the name may by now belong to a new Cluster.
  const latest = await api.get<ClusterObject>('Cluster', cluster.metadata);
  if (latest?.metadata.uid !== cluster.metadata.uid) return undefined;
  if (latest.spec.deletionPolicy === 'Delete') {
    const brokers = selectorText(selectorLabels(name));
    const statefulSet = await api.get('StatefulSet', cluster.metadata);
    if (statefulSet?.metadata.labels?.[CLUSTER_LABEL] === name) await api.delete('StatefulSet', cluster.metadata);
    if ((await api.list('Pod', namespace, brokers)).items.length > 0) return UNSETTLED_POLL_MS;
    await api.deleteAll('PersistentVolumeClaim', namespace, brokers);
    await api.deleteAll('ClusterState', namespace, selectorText({ [CLUSTER_LABEL]: name }));
    await api.delete('Lease', { namespace, name: leaseName(name) });
  }
  await setFinalizer(api, 'Cluster', latest, false);
  return undefined;
}
