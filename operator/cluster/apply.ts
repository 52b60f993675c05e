import { CLUSTER_LABEL } from '../../crds/kind.ts';
import { usesTls } from '../../crds/listeners.ts';
import { isRejection } from '../../kube/api.ts';
import type { KubeObject, ObjectName, Stored } from '../../kube/objects.ts';
import type { Context } from '../context.ts';
import { confirmOwner, ownershipOf } from '../ownership/adoption.ts';
import { takeOverFields } from '../ownership/fields.ts';
import { claimHandAdditions } from '../runtime/hand-additions.ts';
import type { Verdict } from '../runtime/status.ts';
import { ensureCertificates } from './certificates.ts';
import { applyRoutes, deleteUnwantedRoutes } from './listeners/routes.ts';
import { checkSuppliedCertificates } from './listeners/supplied-certificates.ts';
import { wasMadeFor } from './made-for.ts';
import type { ManagedKind, Manifest, Owner } from './manifests.ts';
import { NameTaken } from './name-taken.ts';
import { type ClusterPlan, type DesiredCluster, planCluster } from './plan.ts';
import { checkNewPods } from './pods/refusal.ts';
import { startRemakes } from './pools/remake.ts';
import { type ClusterSecrets, ensureSecrets } from './secrets/ensure.ts';
import { keyringItems } from './secrets/keyring.ts';

/** Services come first, because the ports that they are given go into a ConfigMap that new Pods read. */
const STAGES: readonly { readonly kinds: readonly ManagedKind[]; readonly startsBrokers: boolean }[] = [
  { kinds: ['Service', 'PodDisruptionBudget', 'NetworkPolicy'], startsBrokers: false },
  { kinds: ['ServiceAccount', 'Role', 'RoleBinding', 'ConfigMap', 'StatefulSet'], startsBrokers: true },
];

export interface Applied {
  readonly plan: ClusterPlan;
  readonly secrets: ClusterSecrets;
  /** Why the API server refused an object that the brokers can run without. */
  readonly rejection: string | undefined;
  /** What is wrong with the routes of a Gateway, and with a certificate that brokers have. */
  readonly routeFault: Verdict | undefined;
  readonly certificateFault: Verdict | undefined;
}

/** Makes the Cluster's Kubernetes objects match its spec. */
export async function applyCluster(context: Context, desired: DesiredCluster): Promise<Applied> {
  const { api, caches } = context;
  const { owner } = desired;
  const secrets = await ensureSecrets(context, owner);
  const forPods = { secretsHash: secrets.uidsHash, keyringItems: keyringItems(secrets.keyring) };
  const pods = caches.podsOf(owner);
  // A cache may lag, and it holds nothing of what others made: every write is planned from a fresh read.
  const fresh = new Map<string, Stored | undefined>();
  const find = (kind: ManagedKind, name: ObjectName): KubeObject | undefined =>
    fresh.has(slot({ kind, name })) ? fresh.get(slot({ kind, name })) : caches.managed[kind].get(name);
  let trust: string | undefined;
  const replan = (): ClusterPlan =>
    planCluster(desired, { find, nodes: caches.nodes.list(), pods, ...forPods, keeper: secrets.keeper, trust });

  let plan = replan();
  await prepareRemovalOfHandAdditions(context, plan);
  let rejection: string | undefined;
  let certificateFault: Verdict | undefined;
  await deleteUnwantedRoutes(context, owner, plan.exposure);
  for (const { kinds, startsBrokers } of STAGES) {
    if (startsBrokers && usesTls(desired.spec)) {
      // The certificate must name an address before a broker can advertise it.
      trust = await ensureCertificates(api, desired, plan.exposure, secrets.keeper);
      certificateFault = await checkSuppliedCertificates(context, desired, plan.exposure);
      plan = replan();
    }
    const due = plan.writes.filter(({ kind }) => kinds.includes(kind));
    if (due.length === 0) continue;
    for (const write of due) fresh.set(slot(write), await readOwn(context, owner, write));
    for (const write of replan().writes.filter((each) => kinds.includes(each.kind) && fresh.has(slot(each)))) {
      if (write.kind === 'StatefulSet') await checkNewPods(api, fresh.get(slot(write)), write.object);
      await confirmOwner(api, 'Cluster', owner);
      try {
        fresh.set(slot(write), await api.apply(write.kind, write.name, write.object));
      } catch (error) {
        if (startsBrokers || !isRejection(error)) throw error;
        rejection ??= error.message;
      }
    }
    plan = replan();
  }

  const remakes = [...plan.successors].map(([name, successor]) => ({
    stored: find('StatefulSet', { ...owner, name }) as Stored,
    successor,
  }));
  if (remakes.length > 0) await startRemakes(api, owner, remakes);
  await deleteUnwanted(context, owner, plan);
  const routeFault = await applyRoutes(api, owner, plan.exposure);
  return { plan, secrets, rejection, routeFault, certificateFault };
}

/** The watch then brings each such object back as one that is due to be applied. */
async function prepareRemovalOfHandAdditions({ api, caches }: Context, { manifests }: ClusterPlan): Promise<void> {
  for (const { kind, name, object } of manifests) {
    const cached = caches.managed[kind].get(name);
    const change = cached && claimHandAdditions(cached, object);
    // A policy that refuses this must not hold up the Cluster's other changes.
    if (cached && change)
      await api.patch(kind, cached, change).catch((error) => isRejection(error) || Promise.reject(error));
  }
}

async function deleteUnwanted({ api, caches }: Context, owner: Owner, plan: ClusterPlan): Promise<void> {
  const wanted = new Set(plan.manifests.map(slot));
  for (const kind of ['Service', 'NetworkPolicy'] as const) {
    for (const object of caches.managedOf(owner, kind)) {
      const isKept = wanted.has(slot({ kind, name: object.metadata })) || !wasMadeFor(object, owner);
      if (!isKept && !object.metadata.deletionTimestamp) await api.deleteUnchanged(kind, object);
    }
  }
}

function slot({ kind, name }: Pick<Manifest, 'kind' | 'name'>): string {
  return `${kind}/${name.name}`;
}

/** Never lets the operator take over an object that merely has the same name. */
async function readOwn({ api }: Context, owner: Owner, { kind, name }: Manifest): Promise<Stored | undefined> {
  const object = await api.get(kind, name);
  // A pool's StatefulSet can have the name of another Cluster's.
  const holder = object?.metadata.labels?.[CLUSTER_LABEL];
  if (holder !== undefined && holder !== owner.name)
    throw new NameTaken(
      `The ${kind} ${name.name} belongs to the Cluster ${holder}. Give the pool or this Cluster another name.`,
    );
  if (object === undefined) return undefined;
  const ownership = ownershipOf(object, { ...owner, kind: 'Cluster' });
  // Its Pods hold the earlier Cluster's secret, so no roll could replace them.
  if (ownership === 'earlier' && kind === 'StatefulSet')
    throw new NameTaken(`Waiting for the StatefulSet ${name.name} of an earlier Cluster to be deleted.`);
  if (ownership !== 'foreign') return takeOverFields(api, kind, object);
  const message = `The ${kind} ${name.name} exists and is not the operator's. Remove it, or give the Cluster another name.`;
  throw new NameTaken(message);
}
