import type {
  V1PodSpec,
  V1PodTemplateSpec,
  V1ResourceRequirements,
  V1StatefulSet,
  V1StatefulSetSpec,
} from '@kubernetes/client-node';
import type { PodOptions } from '../../../crds/cluster-pod.ts';
import { DEFAULT_POOL } from '../../../crds/cluster-pools.ts';
import { POOL_LABEL, poolLabels } from '../../../kube/broker-map.ts';
import { labelsOf, names, selectorLabels } from '../../../kube/names.ts';
import { BROKER_CONTAINER } from '../../../kube/start-plan.ts';
import { hashOf } from '../../runtime/drift.ts';
import { type Manifest, type Owner, owned } from '../manifests.ts';
import { ZONE_LABEL } from '../pod.ts';
import { POD_MARKS } from '../pod-state.ts';
import {
  areFor,
  type ClaimTemplates,
  newClaimTemplates,
  STORAGE_MARK,
  storedClaimTemplates,
} from './claim-templates.ts';
import { POOL_SPEC_MARK, type RunningPool } from './shapes.ts';

const DEFAULT_RESOURCES = { requests: { cpu: '100m', memory: '256Mi' } };

/** What the Pods of all pools share. */
export interface PodSource {
  readonly labels: Readonly<Record<string, string>>;
  readonly marks: Readonly<Record<string, string>>;
  podSpec(resources: V1ResourceRequirements, options: PodOptions): V1PodSpec;
}

export interface StatefulSetPlan {
  readonly pool: string;
  readonly revision: string;
  /** With the stored claim template, which cannot change. */
  readonly manifest: Manifest;
  /** If another claim template is wanted: the StatefulSet must go, without its Pods, and be made again as this. */
  readonly successor: V1StatefulSetSpec | undefined;
}

export function planStatefulSet(
  owner: Owner,
  pool: RunningPool,
  { labels: sharedLabels, marks, podSpec }: PodSource,
  stored: V1StatefulSet | undefined,
): StatefulSetPlan {
  const options = { ...pool.pod, ...spreadWithin(owner.name, pool) };
  const { labels, annotations, serviceAccountAnnotations } = options;
  const { [POOL_LABEL]: _reserved, ...ownLabels } = labels ?? {};
  const spec = podSpec(resourcesOf(pool), options);
  // A cloud's webhook reads the ServiceAccount as a Pod is created.
  const revision = hashOf([spec, labels, annotations, serviceAccountAnnotations]);
  const templateWith = (storageMark: string | undefined): V1PodTemplateSpec => ({
    metadata: {
      labels: { ...ownLabels, ...sharedLabels, ...labelsOf(owner.name), ...poolLabels(pool.name) },
      annotations: {
        'kubectl.kubernetes.io/default-container': BROKER_CONTAINER,
        ...annotations,
        [POD_MARKS.revision]: revision,
        ...marks,
        ...(pool.mark && { [POOL_SPEC_MARK]: pool.mark }),
        ...(storageMark && { [STORAGE_MARK]: storageMark }),
      },
    },
    spec,
  });
  const specWith = ({ templates, mark }: ClaimTemplates): V1StatefulSetSpec => ({
    replicas: pool.brokers,
    ordinals: pool.name === DEFAULT_POOL ? undefined : { start: pool.firstId },
    serviceName: names.headlessService(owner.name),
    // No broker of a new cluster is ready until all have started.
    podManagementPolicy: 'Parallel',
    // Kubernetes cannot tell when a broker may stop.
    updateStrategy: { type: 'OnDelete' },
    // The default pool's also matches the others' Pods, but a StatefulSet takes only those that have its name.
    selector: { matchLabels: { ...selectorLabels(owner.name), ...poolLabels(pool.name) } },
    template: templateWith(mark),
    volumeClaimTemplates: templates,
  });
  const wanted = newClaimTemplates(pool.storage);
  const kept = storedClaimTemplates(stored) ?? wanted;
  return {
    pool: pool.name,
    revision,
    manifest: statefulSetManifest(owner, pool.statefulSet, specWith(kept)),
    successor: areFor(kept, pool.storage) || !pool.isListed ? undefined : specWith(wanted),
  };
}

export function statefulSetManifest(owner: Owner, name: string, spec: V1StatefulSetSpec): Manifest {
  return owned(owner, 'StatefulSet', name, { spec }, undefined, spec.selector.matchLabels);
}

/**
 * A pool is spread by itself, since it may outlast the others. Were their Pods counted, two of its own could come to
 * share a node or a zone, and stay there.
 */
function spreadWithin(cluster: string, { name, pod = {} }: RunningPool): PodOptions {
  if (name === DEFAULT_POOL) return {};
  const labelSelector = { matchLabels: { ...selectorLabels(cluster), ...poolLabels(name) } };
  const apart = (weight: number, selector: object): object => ({
    weight,
    podAffinityTerm: { topologyKey: 'kubernetes.io/hostname', labelSelector: selector },
  });
  const preferred = [apart(100, labelSelector), apart(20, { matchLabels: selectorLabels(cluster) })];
  return {
    topologySpreadConstraints: pod.topologySpreadConstraints ?? [
      { topologyKey: ZONE_LABEL, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway', labelSelector },
    ],
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred }, ...pod.affinity },
  };
}

function resourcesOf({ resources }: RunningPool): V1ResourceRequirements {
  const { requests, limits }: RunningPool['resources'] = resources ?? DEFAULT_RESOURCES;
  return { requests: asText(requests), limits: asText(limits) };
}

function asText(quantities: Record<string, string | number> | undefined): Record<string, string> | undefined {
  return quantities && Object.fromEntries(Object.entries(quantities).map(([name, amount]) => [name, String(amount)]));
}
