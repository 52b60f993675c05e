import type { V1ObjectMeta } from '@kubernetes/client-node';
import { CLUSTER_KIND } from '../crds/cluster.ts';
import { CLUSTER_STATE_KIND } from '../crds/cluster-state.ts';
import { API_VERSION } from '../crds/kind.ts';
import { TOPIC_KIND } from '../crds/topic.ts';
import { USER_KIND } from '../crds/user.ts';

/** An object as plain JSON: its timestamps are text, whatever the client's types say. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: V1ObjectMeta;
}

/** An object that was read from the API server. */
export type Stored<Body = KubeObject> = Body & {
  metadata: V1ObjectMeta & { name: string; namespace: string; uid: string };
};

/** Every kind that the operator or the command touches. A second version of one follows its name, after a dot. */
export const RESOURCES = {
  Cluster: { apiVersion: API_VERSION, plural: CLUSTER_KIND.plural },
  ClusterState: { apiVersion: API_VERSION, plural: CLUSTER_STATE_KIND.plural },
  Topic: { apiVersion: API_VERSION, plural: TOPIC_KIND.plural },
  User: { apiVersion: API_VERSION, plural: USER_KIND.plural },
  ClusterRole: { apiVersion: 'rbac.authorization.k8s.io/v1', plural: 'clusterroles' },
  ConfigMap: { apiVersion: 'v1', plural: 'configmaps' },
  Deployment: { apiVersion: 'apps/v1', plural: 'deployments' },
  Event: { apiVersion: 'v1', plural: 'events' },
  Lease: { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' },
  Namespace: { apiVersion: 'v1', plural: 'namespaces' },
  NetworkPolicy: { apiVersion: 'networking.k8s.io/v1', plural: 'networkpolicies' },
  Node: { apiVersion: 'v1', plural: 'nodes' },
  PersistentVolume: { apiVersion: 'v1', plural: 'persistentvolumes' },
  PersistentVolumeClaim: { apiVersion: 'v1', plural: 'persistentvolumeclaims' },
  Pod: { apiVersion: 'v1', plural: 'pods' },
  PodDisruptionBudget: { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets' },
  PodMonitor: { apiVersion: 'monitoring.coreos.com/v1', plural: 'podmonitors' },
  PrometheusRule: { apiVersion: 'monitoring.coreos.com/v1', plural: 'prometheusrules' },
  Role: { apiVersion: 'rbac.authorization.k8s.io/v1', plural: 'roles' },
  RoleBinding: { apiVersion: 'rbac.authorization.k8s.io/v1', plural: 'rolebindings' },
  Secret: { apiVersion: 'v1', plural: 'secrets' },
  Service: { apiVersion: 'v1', plural: 'services' },
  ServiceAccount: { apiVersion: 'v1', plural: 'serviceaccounts' },
  StatefulSet: { apiVersion: 'apps/v1', plural: 'statefulsets' },
  TLSRoute: { apiVersion: 'gateway.networking.k8s.io/v1', plural: 'tlsroutes' },
  'TLSRoute.v1alpha2': { apiVersion: 'gateway.networking.k8s.io/v1alpha2', plural: 'tlsroutes' },
} as const;

export type Kind = keyof typeof RESOURCES;

export interface ObjectName {
  readonly namespace: string;
  readonly name: string;
}

export function keyOf({ namespace, name }: ObjectName): string {
  return `${namespace}/${name}`;
}

export function nameOfKey(key: string): ObjectName {
  const [namespace = '', name = ''] = key.split('/');
  return { namespace, name };
}

/** Without a namespace, that of all namespaces. */
export function collectionPath(kind: Kind, namespace?: string): string {
  const { apiVersion, plural } = RESOURCES[kind];
  const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${plural}`;
}

export function objectPath(kind: Kind, { namespace, name }: ObjectName): string {
  return `${collectionPath(kind, namespace)}/${encodeURIComponent(name)}`;
}
