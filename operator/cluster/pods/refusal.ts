// Whether Kubernetes would refuse a broker's Pod. It refuses the StatefulSet's controller, which tells nobody but an
// Event, so the operator asks for itself, by a dry run.
import type { V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import { CLUSTER_LABEL } from '../../../crds/kind.ts';
import { hasStatus, isRejection, type KubeApi } from '../../../kube/api.ts';
import { BrokerMap, type BrokerPlace, DATA_VOLUME, poolOf } from '../../../kube/broker-map.ts';
import type { Stored } from '../../../kube/objects.ts';
import { markOf } from '../pod-state.ts';

/** By a part of the API server's message. The first that fits applies. */
const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/exceeded quota/, "Raise the namespace's ResourceQuota, or ask for less."],
  [
    /failed quota|(minimum|maximum) \S+ usage per/,
    'Set resources that it allows, for the broker and for each container in spec.pod.',
  ],
  [/violates PodSecurity/, "Change spec.pod, or the namespace's label pod-security.kubernetes.io/enforce."],
  [
    /security context constraint/,
    "Change spec.pod, or let the brokers' ServiceAccount use a constraint that admits it.",
  ],
  [/no PriorityClass/, 'Create that PriorityClass, or correct spec.pod.priorityClassName.'],
  [/service ?account.*not found/, 'The operator makes that ServiceAccount again, so find what deletes it.'],
  [/failed calling webhook/, 'Mend or remove that webhook.'],
  [/ is invalid: /, 'Correct that field in spec.pod.'],
];

/** A new spec whose Pods would be refused. */
export class PodsRefused extends Error {}

/** Lets no broker be stopped for a Pod that could not take its place. Lost Pods still come back as they were. */
export async function checkNewPods(
  api: KubeApi,
  stored: Stored<V1StatefulSet> | undefined,
  wanted: V1StatefulSet,
): Promise<void> {
  const [first] = placesOf(wanted);
  if (stored === undefined || first === undefined) return;
  if (markOf(stored.spec?.template, 'revision') === markOf(wanted.spec?.template, 'revision')) return;
  const refusalWith = async ({ spec }: V1StatefulSet): Promise<string | undefined> => {
    const refusal = await refusalOf(api, { ...stored, spec }, first);
    // A quota is judged last, and would count this Pod beside the one that it replaces.
    return refusal?.includes('exceeded quota') ? undefined : refusal;
  };
  if ((await refusalWith(wanted)) === undefined) return;
  // What a webhook or another program adds to the StatefulSet may be just what a policy asks for.
  const refusal = await refusalWith(await asItWouldBeStored(api, stored, wanted));
  if (refusal === undefined) return;
  // Only a policy that lets the operator create today's Pod is known to object to the new one, and not to the operator.
  if (mayDependOnWhoAsks(refusal) && (await refusalWith(stored)) !== undefined) return;
  throw new PodsRefused(`Kubernetes would refuse the Pods of this spec, so none is changed: ${withRemedy(refusal)}`);
}

/** A policy or a webhook may let only controllers create Pods. Kubernetes' own checks look at the Pod alone. */
export function mayDependOnWhoAsks(refusal: string): boolean {
  return /denied (the )?request|does not support dry run/.test(refusal);
}

async function asItWouldBeStored(api: KubeApi, stored: Stored, wanted: V1StatefulSet): Promise<V1StatefulSet> {
  try {
    return await api.tryApplying('StatefulSet', stored.metadata, wanted);
  } catch (error) {
    if (isRejection(error) || hasStatus(error, 500)) return wanted;
    throw error;
  }
}

export function placesOf(set: V1StatefulSet): BrokerPlace[] {
  const cluster = { metadata: { name: set.metadata?.labels?.[CLUSTER_LABEL] } };
  return BrokerMap.of(cluster, { statefulSets: [set] }).placesIn(poolOf(set), set.spec?.replicas ?? 0);
}

/** The API server's words, or undefined if it would admit the Pod. */
export async function refusalOf(
  api: KubeApi,
  set: Stored<V1StatefulSet>,
  place: BrokerPlace,
): Promise<string | undefined> {
  try {
    await api.tryCreating('Pod', set.metadata.namespace, podOf(set, place));
    return undefined;
  } catch (error) {
    // The name is looked at last, after all else has passed.
    if (hasStatus(error, 409)) return undefined;
    // This refuses the operator, and says nothing of the Pod.
    if (hasStatus(error, 403) && error.message.includes('cannot create resource "pods"')) return undefined;
    if (isRejection(error) || (hasStatus(error, 500) && error.message.includes('webhook'))) return error.message;
    throw error;
  }
}

export function withRemedy(refusal: string): string {
  const [, remedy = 'Change the Cluster to suit that policy, or exempt its Pods.'] =
    REMEDIES.find(([pattern]) => pattern.test(refusal)) ?? [];
  return `${refusal.trim().replace(/\.$/, '')}. ${remedy}`;
}

/** As the StatefulSet's controller makes it. */
function podOf({ metadata: { name, uid }, spec }: Stored<V1StatefulSet>, { id, pod, claim }: BrokerPlace): V1Pod {
  const { metadata, spec: template } = spec?.template ?? {};
  const identity = { 'statefulset.kubernetes.io/pod-name': pod, 'apps.kubernetes.io/pod-index': String(id) };
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name, uid, controller: true }];
  const data = { name: DATA_VOLUME, persistentVolumeClaim: { claimName: claim } };
  return {
    metadata: {
      name: pod,
      labels: { ...metadata?.labels, ...identity },
      annotations: metadata?.annotations,
      ownerReferences,
    },
    spec: template && {
      ...template,
      hostname: pod,
      subdomain: spec?.serviceName,
      volumes: [data, ...(template.volumes ?? [])],
    },
  };
}
