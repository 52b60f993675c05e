import type { V1ObjectMeta, V1PodDisruptionBudgetSpec } from '@kubernetes/client-node';
import { API_VERSION } from '../../crds/kind.ts';
import { labelsOf, names } from '../../kube/names.ts';
import type { Kind, KubeObject, ObjectName } from '../../kube/objects.ts';
import { stamped } from '../runtime/drift.ts';
import { brokerRights } from './broker-rights.ts';

/** The kinds that a Cluster is made of, Secrets aside. */
export const MANAGED_KINDS = [
  'ServiceAccount',
  'Role',
  'RoleBinding',
  'ConfigMap',
  'Service',
  'PodDisruptionBudget',
  'NetworkPolicy',
  'StatefulSet',
] as const;
export type ManagedKind = (typeof MANAGED_KINDS)[number];

export interface Manifest<OfKind extends Kind = ManagedKind> {
  readonly kind: OfKind;
  readonly name: ObjectName;
  readonly object: KubeObject;
}

export type Owner = ObjectName & { readonly uid: string };

export interface ClusterParts {
  /** The files that all brokers share, by name. */
  readonly config: Readonly<Record<string, string>>;
  readonly zonesByNode: Readonly<Record<string, string>>;
  readonly addresses: Readonly<Record<string, string>>;
  readonly accountAnnotations?: Record<string, string>;
  readonly budget: V1PodDisruptionBudgetSpec;
  readonly statefulSets: readonly string[];
}

/** An object that Kubernetes deletes along with its Cluster. */
export function owned<OfKind extends Kind>(
  owner: Owner,
  kind: OfKind,
  name: string,
  body: object,
  annotations?: Record<string, string>,
  labels?: Record<string, string>,
): Manifest<OfKind> {
  const metadata = { ...ownedMetadata(owner, name), labels: { ...labelsOf(owner.name), ...labels }, annotations };
  return { kind, name: { namespace: owner.namespace, name }, object: stamped({ metadata, ...body }) };
}

export function ownedMetadata({ name: cluster, namespace, uid }: Owner, name: string): V1ObjectMeta {
  const ownerReferences = [{ apiVersion: API_VERSION, kind: 'Cluster', name: cluster, uid, controller: true }];
  return { name, namespace, labels: labelsOf(cluster), ownerReferences };
}

/** All but the Services and StatefulSets, in an order in which nothing is made before what it needs. */
export function clusterManifests(owner: Owner, parts: ClusterParts): Manifest[] {
  const { name, namespace } = owner;
  const account = names.broker(name);
  // No such accounts exist. The chart's webhook on evictions knows a pool's Pods by these names being bound.
  const poolMarks = parts.statefulSets.flatMap((each) => (each === name ? [] : `${each}.pool-broker`));
  return [
    owned(owner, 'ServiceAccount', account, {}, parts.accountAnnotations),
    owned(owner, 'Role', account, { rules: brokerRights(name) }),
    owned(owner, 'RoleBinding', account, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: account },
      subjects: [account, ...poolMarks.sort()].map((each) => ({ kind: 'ServiceAccount', name: each, namespace })),
    }),
    owned(owner, 'ConfigMap', names.config(name), { data: parts.config }),
    owned(owner, 'ConfigMap', names.zones(name), { data: parts.zonesByNode }),
    owned(owner, 'ConfigMap', names.addresses(name), { data: parts.addresses }),
    owned(owner, 'PodDisruptionBudget', account, { spec: parts.budget }),
  ];
}
