import type {
  V1ObjectMeta,
  V1PersistentVolumeClaimSpec,
  V1PodTemplateSpec,
  V1ServicePort,
  V1StatefulSetSpec,
} from '@kubernetes/client-node';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import { API_VERSION } from '../../crds/kind.ts';
import { labelsOf, names, selectorLabels } from '../../kube/names.ts';
import type { Kind, KubeObject, ObjectName } from '../../kube/objects.ts';
import { stamped } from '../runtime/drift.ts';
import { PROPERTIES_FILE } from './broker-properties.ts';
import { brokerRights } from './broker-rights.ts';
import { DATA_VOLUME } from './pod.ts';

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
  readonly brokers: number;
  readonly properties: string;
  readonly zonesByNode: Readonly<Record<string, string>>;
  readonly addresses: Readonly<Record<string, string>>;
  readonly pod: V1PodTemplateSpec;
  readonly claim: V1PersistentVolumeClaimSpec;
}

/** An object that Kubernetes deletes along with its Cluster. */
export function owned<OfKind extends Kind>(
  owner: Owner,
  kind: OfKind,
  name: string,
  body: object,
  annotations?: Record<string, string>,
): Manifest<OfKind> {
  const metadata = { ...ownedMetadata(owner, name), annotations };
  return { kind, name: { namespace: owner.namespace, name }, object: stamped({ metadata, ...body }) };
}

export function ownedMetadata({ name: cluster, namespace, uid }: Owner, name: string): V1ObjectMeta {
  const ownerReferences = [{ apiVersion: API_VERSION, kind: 'Cluster', name: cluster, uid, controller: true }];
  return { name, namespace, labels: labelsOf(cluster), ownerReferences };
}

/** In an order in which nothing is made before what it needs. */
export function clusterManifests(owner: Owner, parts: ClusterParts): Manifest[] {
  const { name, namespace } = owner;
  const account = names.broker(name);
  const selector = selectorLabels(name);
  const ports = [port('client', DEFAULT_PORTS.CLIENT), port('admin', DEFAULT_PORTS.ADMIN)];
  return [
    owned(owner, 'ServiceAccount', account, {}),
    owned(owner, 'Role', account, { rules: brokerRights(name) }),
    owned(owner, 'RoleBinding', account, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: account },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    }),
    owned(owner, 'ConfigMap', names.config(name), { data: { [PROPERTIES_FILE]: parts.properties } }),
    owned(owner, 'ConfigMap', names.zones(name), { data: parts.zonesByNode }),
    owned(owner, 'ConfigMap', names.addresses(name), { data: parts.addresses }),
    // A broker may be made a leader before Kubernetes has seen it ready, and its name must resolve by then.
    owned(owner, 'Service', names.headlessService(name), {
      spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector, ports },
    }),
    owned(owner, 'Service', names.bootstrapService(name), { spec: { selector, ports } }),
    // Only the webhook can tell an unready broker that is down from one that is needed.
    owned(owner, 'PodDisruptionBudget', account, {
      spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: selector } },
    }),
    owned(owner, 'StatefulSet', name, { spec: statefulSetSpec(name, parts) }),
  ];
}

function port(name: string, number: number): V1ServicePort {
  return { name, port: number, targetPort: name };
}

function statefulSetSpec(cluster: string, { brokers, pod, claim }: ClusterParts): V1StatefulSetSpec {
  return {
    replicas: brokers,
    serviceName: names.headlessService(cluster),
    // No broker of a new cluster is ready until all have started.
    podManagementPolicy: 'Parallel',
    // Kubernetes cannot tell when a broker may stop.
    updateStrategy: { type: 'OnDelete' },
    selector: { matchLabels: selectorLabels(cluster) },
    template: pod,
    volumeClaimTemplates: [{ metadata: { name: DATA_VOLUME }, spec: claim }],
  };
}
