// Secrets are never read, nor are ClusterStates, which hold the hashes of passwords.
import type { CoreV1Event, V1Pod } from '@kubernetes/client-node';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import { DEFAULT_POOL } from '../../crds/cluster-pools.ts';
import { API_VERSION, CLUSTER_LABEL } from '../../crds/kind.ts';
import { listenersOf } from '../../crds/listeners.ts';
import type { KubeApi } from '../../kube/api.ts';
import { BrokerMap, statefulSetName } from '../../kube/broker-map.ts';
import { brokerIdOf, OPERATOR_SELECTOR } from '../../kube/names.ts';
import { type Kind, RESOURCES, type Stored } from '../../kube/objects.ts';
import { type KubernetesFacts, listOf } from '../doctor/kubernetes-facts.ts';
import { type Contents, LOG_LINES, MAX_FILE_BYTES, type Source } from './contents.ts';
import { redactEventMessage, redactObjects } from './redact-objects.ts';

const LOG_TAIL = { tailLines: LOG_LINES, limitBytes: MAX_FILE_BYTES };
const METRICS_TIMEOUT_MS = 15_000;
const PARTS: readonly Kind[] = [
  'StatefulSet',
  'Service',
  'PersistentVolumeClaim',
  'PodDisruptionBudget',
  'NetworkPolicy',
];

export function objectSources(api: KubeApi, facts: KubernetesFacts, operatorPods: readonly V1Pod[]): Source[] {
  const { name, namespace } = facts.name;
  const parts = PARTS.map((kind) => [
    RESOURCES[kind].plural,
    (): unknown => listOf(api, kind, namespace, `${CLUSTER_LABEL}=${name}`),
  ]);
  const isRouted = listenersOf(facts.cluster?.spec ?? {}).some(({ expose }) => expose?.type === 'Gateway');
  const reads: Record<string, () => unknown> = {
    cluster: () => facts.cluster,
    topics: () => facts.topics,
    users: () => facts.users,
    pods: () => facts.pods,
    ...Object.fromEntries(parts),
    ...(isRouted && { tlsroutes: () => routesOf(api, facts.name) }),
    nodes: () =>
      [...facts.nodes].map(([name, node]) =>
        node ? { ...node, status: { ...node.status, images: undefined } } : { name, deleted: true },
      ),
    events: () => eventsOf(api, facts),
    operator: () => facts.operators && [...facts.operators, ...operatorPods],
  };
  return Object.entries(reads).map(([file, read]) => ({
    path: `kubernetes/${file}.json`,
    read: async () => redactObjects(await read()),
  }));
}

async function routesOf(api: KubeApi, { name, namespace }: KubernetesFacts['name']): Promise<unknown> {
  // It loads the Kubernetes client, which a local cluster does without.
  const { listRoutes } = await import('../../kube/tls-routes.ts');
  return (await listRoutes(api, namespace, `${CLUSTER_LABEL}=${name}`))?.routes ?? [];
}

export async function findOperatorPods(
  api: KubeApi,
  { operators }: KubernetesFacts,
  contents: Contents,
): Promise<Stored<V1Pod>[]> {
  const namespace = operators?.[0]?.metadata.namespace;
  try {
    if (namespace !== undefined) return await listOf<V1Pod>(api, 'Pod', namespace, OPERATOR_SELECTOR);
    contents.miss('operator', operators ? 'It is not installed.' : 'You may not look for its Deployment.');
  } catch (error) {
    contents.miss('operator', error);
  }
  return [];
}

export function podSources(
  api: KubeApi,
  brokers: readonly Stored<V1Pod>[],
  operators: readonly Stored<V1Pod>[],
): Source[] {
  return [
    ...brokers.flatMap((pod) => logSources(api, pod, 'broker', `broker-${brokerIdOf(pod)}`)),
    ...operators.flatMap((pod) => [
      ...logSources(api, pod, 'operator', `operator/${pod.metadata.name}`),
      { path: `operator/${pod.metadata.name}/metrics.txt`, read: () => operatorMetrics(api, pod) },
    ]),
  ];
}

/** Only Tidemark's own container: nothing is known of what a sidecar logs. */
function logSources(api: KubeApi, { metadata, status }: Stored<V1Pod>, container: string, folder: string): Source[] {
  const source = (file: string, previous: boolean): Source => ({
    path: `${folder}/${file}`,
    read: () => api.podLog(metadata, { container, previous, ...LOG_TAIL }),
  });
  const hasRestarted = status?.containerStatuses?.some(
    ({ name, restartCount }) => name === container && restartCount > 0,
  );
  return [source(`${container}.log`, false), ...(hasRestarted ? [source('previous.log', true)] : [])];
}

async function operatorMetrics(api: KubeApi, { metadata }: Stored<V1Pod>): Promise<string> {
  // It loads the Kubernetes client, which a local cluster does without.
  const { forwardPort } = await import('../../kube/port-forward.ts');
  const forward = await forwardPort(api.config, metadata, DEFAULT_PORTS.ADMIN);
  try {
    return await (await fetch(`${forward.url}/metrics`, { signal: AbortSignal.timeout(METRICS_TIMEOUT_MS) })).text();
  } catch (error) {
    throw forward.failure === undefined ? error : new Error(forward.failure);
  } finally {
    forward.close();
  }
}

/** The latest first. Those of the namespace's other applications stay out. */
async function eventsOf(
  api: KubeApi,
  { name: { name, namespace }, cluster, pods }: KubernetesFacts,
): Promise<object[]> {
  const map = BrokerMap.of(cluster ?? { metadata: { name } }, { pods });
  const sets = [DEFAULT_POOL, ...map.firstIds.keys()].map((pool) => statefulSetName(name, pool));
  const listeners = listenersOf(cluster?.spec ?? {}).map((listener) => listener.name);
  const ownName = new RegExp(`^${name}-(brokers?|bootstrap|(${listeners.join('|')})(-\\d+)?)$`);
  const isBrokers = (part: string): boolean => {
    const { pod, claim } = map.place(brokerIdOf({ metadata: { name: part } }));
    return part === pod || part === claim;
  };
  const isOwn = ({ involvedObject: { apiVersion, kind, name: part = '' } }: CoreV1Event): boolean =>
    apiVersion === API_VERSION ||
    (kind === 'StatefulSet' ? sets.includes(part) : ownName.test(part) || isBrokers(part));
  const events = (await listOf<CoreV1Event>(api, 'Event', namespace)).filter(isOwn);
  return events
    .map(({ lastTimestamp, eventTime, metadata, type, reason, count, involvedObject, message }) => ({
      time: String(lastTimestamp ?? eventTime ?? metadata.creationTimestamp),
      ...{ type, reason, count, object: `${involvedObject.kind}/${involvedObject.name}` },
      message: redactEventMessage({ reason, involvedObject, message }),
    }))
    .sort((a, b) => b.time.localeCompare(a.time));
}
