import { CLUSTER_LABEL } from '../../crds/kind.ts';

export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const MANAGER = 'tidemark-operator';
export const MANAGED_SELECTOR = `${MANAGED_BY_LABEL}=${MANAGER}`;

/** The names of a cluster's objects. No suffix ends another, so two clusters' objects of one kind never share a name. */
export const names = {
  /** The ServiceAccount, Role, RoleBinding and PodDisruptionBudget. */
  broker: (cluster: string): string => `${cluster}-broker`,
  headlessService: (cluster: string): string => `${cluster}-brokers`,
  bootstrapService: (cluster: string): string => `${cluster}-bootstrap`,
  config: (cluster: string): string => `${cluster}-config`,
  zones: (cluster: string): string => `${cluster}-zones`,
  pod: (cluster: string, brokerId: number): string => `${cluster}-${brokerId}`,
};

/** Each Secret's name, and the key of its one value. */
export const SECRETS = {
  cluster: { name: (cluster: string): string => `${cluster}-cluster-secret`, key: 'secret' },
  admin: { name: (cluster: string): string => `${cluster}-admin-token`, key: 'token' },
};

/** Selects the cluster's Pods and volume claims. A StatefulSet's selector can never change. */
export function selectorLabels(cluster: string): Record<string, string> {
  return { [CLUSTER_LABEL]: cluster, 'app.kubernetes.io/component': 'broker' };
}

export function selectorText(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

export function labelsOf(cluster: string): Record<string, string> {
  return { ...selectorLabels(cluster), 'app.kubernetes.io/name': 'tidemark', [MANAGED_BY_LABEL]: MANAGER };
}
