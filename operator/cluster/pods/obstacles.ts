// Why a broker's Pod is not created, or its volumes not mounted. Neither shows in any object's status.
import type { CoreV1Event, V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import { GROUP } from '../../../crds/kind.ts';
import { hasStatus, type KubeApi } from '../../../kube/api.ts';
import { brokerStatusOf } from '../../../kube/containers.ts';
import type { ObjectName, Stored } from '../../../kube/objects.ts';
import type { Context } from '../../context.ts';
import { notReady, type Verdict } from '../../runtime/status.ts';
import { isTerminating, listed } from '../pod-state.ts';
import { mayDependOnWhoAsks, placesOf, refusalOf, withRemedy } from './refusal.ts';

const RETRIED = `${GROUP}/retried`;
const RETRY_MS = 10_000;
/** A kubelet may hear of a Pod before it hears of the Secret that was made for it. */
const MOUNT_PATIENCE_MS = 5000;
const WAITS_FOR_VOLUMES: readonly unknown[] = ['ContainerCreating', 'PodInitializing'];

/** Asks the API server only while a Pod is missing or has not begun. */
export async function findObstacle(
  { api, caches }: Pick<Context, 'api' | 'caches'>,
  cluster: ObjectName,
  nowMs = Date.now(),
): Promise<Verdict | undefined> {
  const pods = caches.podsOf(cluster);
  const present = new Set(pods.map(({ metadata }) => metadata.name));
  for (const set of caches.managedOf(cluster, 'StatefulSet') as Stored<V1StatefulSet>[]) {
    const missing = placesOf(set).filter(({ pod }) => !present.has(pod));
    if (missing[0] === undefined || set.metadata.deletionTimestamp !== undefined) continue;
    const own = await refusalOf(api, set, missing[0]);
    const refusal = own === undefined || mayDependOnWhoAsks(own) ? await refusalOfController(api, set, nowMs) : own;
    if (refusal === undefined) continue;
    const named = listed(missing.map(({ pod }) => pod));
    return notReady('PodsRefused', `Kubernetes refuses to create ${named}: ${withRemedy(refusal)}`);
  }
  const waiting = pods.find((pod) => waitsForVolumes(pod, nowMs));
  return waiting && missingVolume(api, waiting);
}

/** What a dry run cannot tell: a quota on claims, what a policy says to the controller, or a refusal that was lifted. */
async function refusalOfController(
  api: KubeApi,
  set: Stored<V1StatefulSet>,
  nowMs: number,
): Promise<string | undefined> {
  const events = await eventsOf(api, set);
  const [failure, success] = ['FailedCreate', 'SuccessfulCreate'].map((wanted) =>
    events.find(({ reason }) => reason === wanted),
  );
  if (failure === undefined || (success !== undefined && timeOf(success) > timeOf(failure))) return undefined;
  await askToRetry(api, set, nowMs);
  return /forbidden|denied|invalid/.test(failure.message ?? '') ? failure.message : undefined;
}

/** The controller backs off for up to a quarter of an hour, but tries again at once when the StatefulSet changes. */
async function askToRetry(api: KubeApi, set: Stored<V1StatefulSet>, nowMs: number): Promise<void> {
  if (Math.abs(nowMs - Date.parse(set.metadata.annotations?.[RETRIED] ?? '')) < RETRY_MS) return;
  try {
    await api.patch('StatefulSet', set, { metadata: { annotations: { [RETRIED]: new Date(nowMs).toISOString() } } });
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
}

/** Its sandbox is made once its volumes are mounted. */
function waitsForVolumes(pod: V1Pod, nowMs: number): boolean {
  const { conditions = [], startTime, podIP } = pod.status ?? {};
  const hasSandbox = conditions.some(({ type, status }) => type === 'PodReadyToStartContainers' && status === 'True');
  if (isTerminating(pod) || hasSandbox || podIP !== undefined) return false;
  const isOverdue = nowMs - Date.parse(String(startTime)) > MOUNT_PATIENCE_MS;
  return isOverdue && WAITS_FOR_VOLUMES.includes(brokerStatusOf(pod)?.state?.waiting?.reason);
}

async function missingVolume(api: KubeApi, pod: Stored<V1Pod>): Promise<Verdict | undefined> {
  const isMissing = ({ reason, message = '' }: CoreV1Event): boolean =>
    reason === 'FailedMount' && /not found|non-existent|type check failed/.test(message);
  const failure = (await eventsOf(api, pod)).find(isMissing);
  const remedy = 'Create what is missing, or correct spec.pod.volumes.';
  return failure && notReady('VolumeMissing', `${pod.metadata.name} cannot start: ${failure.message}. ${remedy}`);
}

/** The latest first. */
async function eventsOf(api: KubeApi, { metadata }: Stored): Promise<CoreV1Event[]> {
  return (await api.eventsOf(metadata)).sort((a, b) => timeOf(b) - timeOf(a));
}

function timeOf({ lastTimestamp, metadata }: CoreV1Event): number {
  return Date.parse(String(lastTimestamp ?? metadata.creationTimestamp));
}
