import type { V1Deployment, V1Node, V1Pod } from '@kubernetes/client-node';
import type { ClusterSpec, ClusterStatus } from '../../crds/cluster.ts';
import type { Topic, TopicStatus } from '../../crds/topic.ts';
import type { UserSpec, UserStatus } from '../../crds/user.ts';
import type { KubeApi } from '../../kube/api.ts';
import type { Budget } from '../../kube/budgets.ts';
import { OPERATOR_SELECTOR, selectorLabels, selectorText } from '../../kube/names.ts';
import type { Kind, ObjectName, Stored } from '../../kube/objects.ts';
import { within } from '../connect/within.ts';

const TIMEOUT_MS = 15_000;

export type ClusterResource = Stored<{ spec: ClusterSpec; status?: ClusterStatus }>;
export type TopicResource = Stored<{ spec: Topic['spec']; status?: TopicStatus }>;
export type UserResource = Stored<{ spec: UserSpec; status?: UserStatus }>;

/** What Kubernetes holds in and around a Cluster, as far as the user may read it. */
export interface KubernetesFacts {
  readonly name: ObjectName;
  /** How a suggested command for this namespace starts. */
  readonly kubectl: string;
  readonly nowMs: number;
  readonly cluster: ClusterResource | undefined;
  /** All in the namespace. Undefined if they could not be listed. */
  readonly clusterNames: readonly string[] | undefined;
  /** Those of this Cluster, and those that name none that exists. */
  readonly topics: readonly TopicResource[];
  readonly users: readonly UserResource[];
  readonly pods: readonly Stored<V1Pod>[];
  /** All in the namespace. None if they could not be listed. */
  readonly budgets: readonly Budget[];
  /** Those of the Pods, by name. Null for one that is deleted. One that cannot be read is missing. */
  readonly nodes: ReadonlyMap<string, V1Node | null>;
  /** The operator's Deployments. Undefined if one could be where the user may not look. */
  readonly operators: readonly Stored<V1Deployment>[] | undefined;
  /** Why a kind of the namespace could not be listed. */
  readonly unread: readonly string[];
}

/** Never rejects. */
export async function gatherKubernetesFacts(api: KubeApi, name: ObjectName, kubectl: string): Promise<KubernetesFacts> {
  const unread: string[] = [];
  const list = <Body>(kind: Kind, selector?: string): Promise<Stored<Body>[]> =>
    listOf<Body>(api, kind, name.namespace, selector).catch(({ message }: Error) => {
      unread.push(`${kind}s: ${message}`);
      return [];
    });
  const [clusters, topics, users, pods, budgets, operators] = await Promise.all([
    list<ClusterResource>('Cluster'),
    list<TopicResource>('Topic'),
    list<UserResource>('User'),
    list<V1Pod>('Pod', selectorText(selectorLabels(name.name))),
    listOf<Budget>(api, 'PodDisruptionBudget', name.namespace).catch(() => []),
    findOperators(api, name.namespace),
  ]);
  const areUnread = unread.some((why) => why.startsWith('Clusters'));
  const clusterNames = areUnread ? undefined : clusters.map(({ metadata }) => metadata.name);
  const isOfInterest = ({ spec }: TopicResource | UserResource): boolean =>
    spec.cluster === name.name || clusterNames?.includes(spec.cluster) === false;
  return {
    ...{ name, kubectl, nowMs: Date.now(), clusterNames, pods, budgets, operators, unread: unread.sort() },
    cluster: clusters.find(({ metadata }) => metadata.name === name.name),
    topics: topics.filter(isOfInterest),
    users: users.filter(isOfInterest),
    nodes: await nodesOf(api, pods),
  };
}

export async function listOf<Body>(
  api: KubeApi,
  kind: Kind,
  namespace: string | undefined,
  selector?: string,
): Promise<Stored<Body>[]> {
  return (await within(TIMEOUT_MS, api.list<Body>(kind, namespace, selector))).items;
}

async function findOperators(api: KubeApi, namespace: string): Promise<KubernetesFacts['operators']> {
  const listIn = (scope?: string): Promise<KubernetesFacts['operators']> =>
    listOf<V1Deployment>(api, 'Deployment', scope, OPERATOR_SELECTOR).catch(() => undefined);
  const all = await listIn();
  if (all !== undefined) return all;
  const near = await listIn(namespace);
  return near?.length ? near : undefined;
}

async function nodesOf(api: KubeApi, pods: readonly V1Pod[]): Promise<KubernetesFacts['nodes']> {
  const nodes = new Map<string, V1Node | null>();
  const read = (name: string): Promise<unknown> =>
    api.getGlobal<V1Node>('Node', name).then(
      (node) => nodes.set(name, node ?? null),
      () => undefined,
    );
  await Promise.all([...new Set(pods.flatMap(({ spec }) => spec?.nodeName ?? []))].map(read));
  return nodes;
}
