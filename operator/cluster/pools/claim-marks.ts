// Each claim that a broker has run on says which cluster's data it holds. A backup keeps that, unlike the claim's age,
// so it holds in whatever order a restore brings objects back.
import { GROUP } from '../../../crds/kind.ts';
import { hasStatus, isRejection, type KubeApi } from '../../../kube/api.ts';
import type { Claim } from '../claims.ts';
import type { ClusterView } from '../view.ts';
import { type Inventory, partOf } from './inventory.ts';

export const CLUSTER_ID_MARK = `${GROUP}/cluster-id`;

export function clusterIdOf({ metadata }: Claim): string | undefined {
  return metadata.annotations?.[CLUSTER_ID_MARK];
}

/** This cluster's controller cannot tell what such a claim holds. */
export function isOfOtherCluster(claim: Claim, clusterId: string | null | undefined): boolean {
  return ![undefined, clusterId].includes(clusterIdOf(claim));
}

export async function markClaims(api: KubeApi, { map, claims }: Inventory, view: ClusterView): Promise<void> {
  if (!view.serving || view.info.clusterId === null) return;
  const { clusterId } = view.info;
  for (const { id, state } of view.brokers) {
    const claim = partOf(map, claims, id);
    if (state !== 'active' || claim === undefined || clusterIdOf(claim) === clusterId) continue;
    try {
      await api.patch('PersistentVolumeClaim', claim, { metadata: { annotations: { [CLUSTER_ID_MARK]: clusterId } } });
    } catch (error) {
      // Neither a cache that lags nor a policy that refuses this may hold up the Cluster.
      if (!isRejection(error) && !hasStatus(error, 409)) throw error;
    }
  }
}
