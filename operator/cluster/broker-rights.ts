import type { V1PolicyRule } from '@kubernetes/client-node';
import { leaseName } from '../../broker/store/object-store.ts';
import { GROUP } from '../../crds/kind.ts';
import { RESOURCES } from '../../kube/objects.ts';

/**
 * RBAC can limit neither `create` to a name nor any verb to a prefix, and snapshot chunks have ever new names.
 * So the chart's admission policy confines `create` and `delete`.
 */
export function brokerRights(cluster: string): V1PolicyRule[] {
  const leases = { apiGroups: ['coordination.k8s.io'], resources: [RESOURCES.Lease.plural] };
  const states = { apiGroups: [GROUP], resources: [RESOURCES.ClusterState.plural] };
  return [
    { ...leases, verbs: ['create'] },
    { ...leases, verbs: ['get', 'update'], resourceNames: [leaseName(cluster)] },
    { ...states, verbs: ['get', 'list', 'create', 'delete'] },
    { ...states, verbs: ['update'], resourceNames: [cluster] },
  ];
}
