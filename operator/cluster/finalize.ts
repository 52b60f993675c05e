import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { leaseName } from '../../broker/store/object-store.ts';
import { CLUSTER_LABEL } from '../../crds/kind.ts';
import { names, selectorLabels, selectorText } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { ownershipOf } from '../ownership/adoption.ts';
import { deletionOf } from '../ownership/cascade.ts';
import { deleteKeeper } from '../ownership/keeper.ts';
import { hasFinalizer, setFinalizer } from '../runtime/finalizer.ts';
import { deleteUnusedClaims } from './claims.ts';
import { isTerminating } from './pod-state.ts';

/** Resolves with whether the operator has done its part of the deletion. */
export async function finalizeCluster(context: Context, cluster: ClusterObject): Promise<boolean> {
  const { api, caches } = context;
  if (!hasFinalizer(cluster)) return true;
  // Read afresh: if the cache is behind, the name may by now belong to a new Cluster.
  const latest = await api.get<ClusterObject>('Cluster', cluster.metadata);
  if (latest?.metadata.uid !== cluster.metadata.uid) return true;
  if (latest.spec.deletionPolicy === 'Delete' && !(await isOrphaning(context, latest))) {
    if (!(await deleteData(context, cluster.metadata))) return false;
    await deleteKeeper(context, cluster.metadata);
  }
  await setFinalizer(api, caches.clusters, latest, false);
  return true;
}

/** With `--cascade=orphan` the brokers are meant to run on. Its finalizer goes only once all owner references have. */
async function isOrphaning({ api }: Context, cluster: ClusterObject): Promise<boolean> {
  if (deletionOf(cluster).cascade === 'orphan') return true;
  const { metadata } = cluster;
  const config = await api.get('ConfigMap', { namespace: metadata.namespace, name: names.config(metadata.name) });
  return config !== undefined && ownershipOf(config, { ...metadata, kind: 'Cluster' }) === 'orphaned';
}

/** The data goes only after the brokers have: one that still ran would write the metadata again from its copy. */
async function deleteData({ api }: Context, { namespace, name }: ObjectName): Promise<boolean> {
  const brokers = selectorText(selectorLabels(name));
  for (const { metadata } of (await api.list('StatefulSet', namespace, brokers)).items)
    await api.delete('StatefulSet', metadata);
  const { items: pods } = await api.list('Pod', namespace, brokers);
  // While their StatefulSet is being replaced, Pods have no owner to take them along.
  const orphans = pods.filter((pod) => !pod.metadata.ownerReferences?.length && !isTerminating(pod));
  for (const pod of orphans) await api.deleteUnchanged('Pod', pod);
  if (pods.length > 0) return false;

  const { items: claims } = await api.list<V1PersistentVolumeClaim>('PersistentVolumeClaim', namespace, brokers);
  if ((await deleteUnusedClaims(api, namespace, claims)).length < claims.length) return false;
  await api.deleteAll('ClusterState', namespace, selectorText({ [CLUSTER_LABEL]: name }));
  await api.delete('Lease', { namespace, name: leaseName(name) });
  return true;
}
