import type {
  V1KeyToPath,
  V1Node,
  V1Pod,
  V1PodSpec,
  V1ResourceRequirements,
  V1Service,
  V1StatefulSet,
  V1StatefulSetSpec,
} from '@kubernetes/client-node';
import { settingsOfKind } from '../../apply/broker-settings.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import type { PodOptions } from '../../crds/cluster-pod.ts';
import { listenersOf } from '../../crds/listeners.ts';
import type { BrokerPlace } from '../../kube/broker-map.ts';
import { names } from '../../kube/names.ts';
import type { KubeObject, ObjectName, Stored } from '../../kube/objects.ts';
import { type Keeper, keptForLastWrites } from '../ownership/kept.ts';
import { satisfies } from '../runtime/drift.ts';
import { configFiles } from './broker-properties.ts';
import { type Exposure, planExposure } from './listeners/exposure.ts';
import { podSecurity } from './listeners/security.ts';
import { listenerServices, loginLabels } from './listeners/services.ts';
import { stillOpen } from './listeners/still-open.ts';
import { clusterManifests, type ManagedKind, type Manifest, type Owner, owned } from './manifests.ts';
import { type NetworkAccess, networkPolicy } from './network-policy.ts';
import { brokerPodSpec, ZONE_LABEL } from './pod.ts';
import { POD_MARKS } from './pod-state.ts';
import type { AllottedIds } from './pods/allotted-ids.ts';
import { budgetSpec } from './pools/budget.ts';
import { formationMark } from './pools/formation.ts';
import type { RunningPool } from './pools/shapes.ts';
import { planStatefulSet } from './pools/stateful-set.ts';

/** What the operator was started with. */
export interface ClusterDefaults {
  readonly image: string;
  readonly imagePullSecrets: readonly string[];
  readonly clusterDomain: string;
  /** If given, each Cluster gets a NetworkPolicy. */
  readonly networkAccess?: NetworkAccess;
}

export interface DesiredCluster {
  readonly owner: Owner;
  readonly spec: ClusterSpec;
  /** `spec.config`, checked. */
  readonly settings: ConfigValues;
  /** By id, those that run. They are more than the spec's while some are being emptied. */
  readonly brokers: readonly BrokerPlace[];
  /** The ids of those that nothing waits for. */
  readonly idle: readonly number[];
  readonly pools: readonly RunningPool[];
  readonly defaults: ClusterDefaults;
  readonly allottedIds?: AllottedIds;
}

export interface ObservedCluster {
  find(kind: ManagedKind, name: ObjectName): KubeObject | undefined;
  readonly nodes: readonly Stored<V1Node>[];
  readonly pods?: readonly V1Pod[];
  /** What the operator of release 0.1.0 would mark Pods with. */
  readonly secretsHash: string;
  readonly keyringItems: V1KeyToPath[];
  readonly keeper?: Keeper;
  /** The certificates of the cluster's authority, once it has one. */
  readonly trust?: string;
}

export interface ClusterPlan {
  /** Only the objects that are missing or differ. */
  readonly writes: readonly Manifest[];
  /** All that it should have. */
  readonly manifests: readonly Manifest[];
  /** By name, the StatefulSets that must go, without their Pods, and what each is to be made again as. */
  readonly successors: ReadonlyMap<string, V1StatefulSetSpec>;
  /** Of each pool's Pods. */
  readonly revisions: ReadonlyMap<string, string>;
  readonly exposure: Exposure;
  readonly zonesByNode: Readonly<Record<string, string>>;
}

export function planCluster(desired: DesiredCluster, observed: ObservedCluster): ClusterPlan {
  const { owner, spec, brokers } = desired;
  const { nodes, secretsHash, trust } = observed;
  const { networkAccess } = desired.defaults;
  const listeners = listenersOf(spec);
  const source = {
    labels: loginLabels(listeners),
    marks: { [POD_MARKS.secrets]: secretsHash, [POD_MARKS.brokers]: formationMark(brokers) },
    podSpec: (resources: V1ResourceRequirements, options: PodOptions): V1PodSpec =>
      podSpec(desired, observed, resources, options),
  };
  const statefulSets = desired.pools.map((pool) => {
    const stored = observed.find('StatefulSet', { ...owner, name: pool.statefulSet });
    return planStatefulSet(owner, pool, source, stored as V1StatefulSet | undefined);
  });
  const findService = (name: string): V1Service | undefined => observed.find('Service', { ...owner, name });
  const exposure = planExposure(owner, listeners, brokers, nodes, findService);
  const zonesByNode = zonesOf(nodes);
  const open = stillOpen(listeners, observed.pods ?? []);
  // One that waits for its address has none, and would use up the budget.
  const withPods = brokers.filter(({ id, pool }) =>
    desired.pools.some((each) => each.name === pool && id < each.firstId + each.brokers),
  );
  const manifests = [
    ...listenerServices(owner, listeners, exposure, open),
    ...(networkAccess ? [networkPolicy(owner, networkAccess, listeners, open)] : []),
    ...(trust ? [owned(owner, 'ConfigMap', names.trust(owner.name), { data: { 'ca.crt': trust } })] : []),
    ...clusterManifests(owner, {
      config: configFiles(owner, brokers, desired.settings),
      zonesByNode,
      addresses: exposure.addresses,
      accountAnnotations: spec.pod?.serviceAccountAnnotations,
      budget: budgetSpec(owner.name, withPods, desired.idle),
      statefulSets: desired.pools.map(({ statefulSet }) => statefulSet),
    }).map((manifest) => keptForLastWrites(manifest, observed.keeper)),
    ...statefulSets.map(({ manifest }) => manifest),
  ];
  const isGoing = ({ kind, name }: Manifest): boolean =>
    kind === 'StatefulSet' && observed.find(kind, name)?.metadata?.deletionTimestamp !== undefined;
  const writes = manifests.filter(
    (each) => !isGoing(each) && !satisfies(observed.find(each.kind, each.name), each.object),
  );
  // Only once the API server has taken the rest of the spec, so that it will take the new StatefulSet too.
  const current = statefulSets.filter(({ manifest }) => !isGoing(manifest) && !writes.includes(manifest));
  return {
    writes,
    manifests,
    successors: new Map(
      current.flatMap(({ manifest, successor }) => (successor ? [[manifest.name.name, successor]] : [])),
    ),
    revisions: new Map(statefulSets.map(({ pool, revision }) => [pool, revision])),
    exposure,
    zonesByNode,
  };
}

/** Sorted, so that the same nodes give the same text. */
function zonesOf(nodes: ObservedCluster['nodes']): Record<string, string> {
  const zones = nodes.map(({ metadata }) => [metadata.name, metadata.labels?.[ZONE_LABEL]]);
  return Object.fromEntries(zones.filter(([, zone]) => zone !== undefined).sort());
}

export function serviceDomain(service: string, namespace: string, { clusterDomain }: ClusterDefaults): string {
  return `${service}.${namespace}.svc.${clusterDomain}`;
}

function podSpec(
  { owner, spec, settings, defaults, allottedIds }: DesiredCluster,
  { keyringItems }: ObservedCluster,
  resources: V1ResourceRequirements,
  options: PodOptions,
): V1PodSpec {
  return brokerPodSpec({
    cluster: owner.name,
    image: spec.image ?? defaults.image,
    imagePullSecrets: defaults.imagePullSecrets,
    resources,
    domain: serviceDomain(names.headlessService(owner.name), owner.namespace, defaults),
    settings: settingsOfKind('static', settings),
    security: podSecurity(owner.name, spec),
    keyringItems,
    options,
    allottedIds,
  });
}
