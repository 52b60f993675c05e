// Gives each pool its range of ids, and notes it on the Cluster before anything is made with it.
import type { V1StatefulSet } from '@kubernetes/client-node';
import { POOL_IDS_ANNOTATION } from '../../../kube/broker-map.ts';
import { selectorLabels, selectorText } from '../../../kube/names.ts';
import type { ObjectName, Stored } from '../../../kube/objects.ts';
import { withEveryPool } from '../../../kube/pool-ids.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';

/** Resolves with the Cluster as it is afterwards. */
export async function numberPools({ api, caches }: Context, cluster: ClusterObject): Promise<ClusterObject> {
  const { metadata, spec } = cluster;
  const noted = metadata.annotations?.[POOL_IDS_ANNOTATION] ?? '';
  const cached = caches.brokerMapOf(cluster);
  const isNumbered = (spec.pools ?? []).every(({ name }) => cached.firstIds.has(name));
  if (spec.paused || (isNumbered && cached.annotation === noted)) return cluster;
  // A cache may not show yet what a restore has brought back.
  const [statefulSets, pods, claims] = await Promise.all([
    listParts<V1StatefulSet>(api, 'StatefulSet', metadata),
    listParts(api, 'Pod', metadata),
    listParts(api, 'PersistentVolumeClaim', metadata),
  ]);
  const { annotation } = withEveryPool(cluster, spec, { statefulSets, pods, claims });
  if (annotation === noted) return cluster;
  const annotations = { [POOL_IDS_ANNOTATION]: annotation || null };
  const written = await api.patch<ClusterObject>('Cluster', cluster, { metadata: { annotations } });
  if (written !== undefined) caches.clusters.wrote(cluster, written);
  return written ?? cluster;
}

/** Read afresh. */
export async function listParts<Body = Stored>(
  api: Context['api'],
  kind: 'StatefulSet' | 'Pod' | 'PersistentVolumeClaim',
  { namespace, name }: ObjectName,
): Promise<Stored<Body>[]> {
  return (await api.list<Body>(kind, namespace, selectorText(selectorLabels(name)))).items;
}
