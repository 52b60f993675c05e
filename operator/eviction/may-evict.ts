import type { V1Pod } from '@kubernetes/client-node';
import { AdminError } from '../../admin-api/client.ts';
import type { StopAnswer } from '../../admin-api/contract.ts';
import { CLUSTER_LABEL } from '../../crds/kind.ts';
import { statefulSetOfPod } from '../../kube/broker-map.ts';
import { brokerIdOf, selectorLabels, selectorText } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { Context } from '../context.ts';
import { type ControllerAnswer, isIdle, judgeEviction } from './judge.ts';

type Sources = Pick<Context, 'api' | 'caches' | 'admins'>;

/** Asks afresh each time, so every replica of the operator gives the same answer. A Pod that is no broker's may go. */
export async function mayEvict(sources: Sources, { namespace, name }: ObjectName): Promise<StopAnswer> {
  const cluster = clusterOf(sources, { namespace, name });
  if (cluster === undefined) return { mayStop: true };
  const { items: pods } = await sources.api.list<V1Pod>('Pod', namespace, selectorText(selectorLabels(cluster.name)));
  const pod = pods.find(({ metadata }) => metadata.name === name);
  if (pod === undefined || isIdle(pod)) return { mayStop: true };
  return judgeEviction(pod, pods, await askController(sources, cluster, brokerIdOf(pod)));
}

/** A Pod that is too new for the cache is known by the others of its StatefulSet. */
function clusterOf({ caches }: Sources, { namespace, name }: ObjectName): ObjectName | undefined {
  const sibling = caches.pods
    .list(namespace)
    .find(({ metadata }) => statefulSetOfPod(metadata.name) === statefulSetOfPod(name));
  const cluster = sibling?.metadata.labels?.[CLUSTER_LABEL];
  return cluster === undefined ? undefined : { namespace, name: cluster };
}

async function askController({ admins }: Sources, cluster: ObjectName, brokerId: number): Promise<ControllerAnswer> {
  try {
    // In this order, the answer reckons with every broker that the list shows as stopped.
    return await admins.call(cluster, async (admin) => ({
      brokers: await admin.brokers(),
      answer: await admin.mayStop(brokerId),
    }));
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    return { failure: error.message };
  }
}
