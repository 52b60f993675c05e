import { CLUSTER_LABEL } from '../crds/kind.ts';

export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const MANAGER = 'tidemark-operator';
export const MANAGED_SELECTOR = `${MANAGED_BY_LABEL}=${MANAGER}`;
export const OPERATOR_SELECTOR = 'app.kubernetes.io/name=tidemark,app.kubernetes.io/component=operator';
/** The StatefulSet gives its claims only the labels of its selector. */
export const CLAIM_SELECTOR = `${CLUSTER_LABEL},app.kubernetes.io/component=broker`;

/** The names of a cluster's objects. No suffix ends another, so two clusters' objects of one kind never share a name. */
export const names = {
  /** The ServiceAccount, Role, RoleBinding, PodDisruptionBudget and NetworkPolicy. */
  broker: (cluster: string): string => `${cluster}-broker`,
  headlessService: (cluster: string): string => `${cluster}-brokers`,
  bootstrapService: (cluster: string): string => `${cluster}-bootstrap`,
  addresses: (cluster: string): string => `${cluster}-addresses`,
  config: (cluster: string): string => `${cluster}-config`,
  zones: (cluster: string): string => `${cluster}-zones`,
  /** The ConfigMap with the certificates of the cluster's authority, and no key. */
  trust: (cluster: string): string => `${cluster}-ca`,
  /** The Secret that brokers mount, with the cluster's secret and the admin token. */
  keyring: (cluster: string): string => `${cluster}-keyring`,
  /** The ConfigMap that keeps Secrets beyond their Cluster. */
  keeper: (cluster: string): string => `${cluster}-retained`,
  authority: (cluster: string): string => `${cluster}-authority`,
  certificate: (cluster: string): string => `${cluster}-broker-certificate`,
  /** The Secret with the StatefulSets that are being made again. */
  successors: (cluster: string): string => `${cluster}-successors`,
};

/** Of the broker that a Pod, or its claim, belongs to. broker-map.ts leads the other way. */
export function brokerIdOf({ metadata }: { metadata: { name: string } }): number {
  return Number(metadata.name.split('-').at(-1));
}

/** What the chart tells the operator in its environment. None stands for all. */
export function watchedNamespaces(env: Readonly<Record<string, string | undefined>>): string[] {
  return env.TIDEMARK_WATCH_NAMESPACES?.match(/[^,\s]+/g) ?? [];
}

/** Each Secret's name, and the key of its one value. */
export const SECRETS = {
  cluster: { name: (cluster: string): string => `${cluster}-cluster-secret`, key: 'secret' },
  admin: { name: (cluster: string): string => `${cluster}-admin-token`, key: 'token' },
};

/** Whether the operator may need this name for one of the cluster's own Secrets. */
export function isSecretOf(cluster: string, secret: string): boolean {
  const { keyring, authority, certificate, successors } = names;
  const namers = [SECRETS.cluster.name, SECRETS.admin.name, keyring, authority, certificate, successors];
  return namers.some((nameFor) => nameFor(cluster) === secret);
}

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

/** Holds the certificate that the operator issued to the brokers. */
export const TLS_VOLUME = 'tls';
