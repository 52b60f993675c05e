import type {
  V1Node,
  V1PersistentVolumeClaimSpec,
  V1PodTemplateSpec,
  V1ResourceRequirements,
  V1Service,
  V1StatefulSet,
} from '@kubernetes/client-node';
import { settingsOfKind } from '../../apply/broker-settings.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import { labelsOf, names } from '../../kube/names.ts';
import type { KubeObject, ObjectName, Stored } from '../../kube/objects.ts';
import { hashOf, satisfies } from '../runtime/drift.ts';
import { sameQuantity } from '../runtime/quantity.ts';
import { brokerProperties } from './broker-properties.ts';
import { type Exposure, planExposure } from './external.ts';
import { podSecurity } from './listeners/security.ts';
import { clusterManifests, type ManagedKind, type Manifest, type Owner, owned } from './manifests.ts';
import { type NetworkAccess, networkPolicy } from './network-policy.ts';
import { brokerPodSpec, ZONE_LABEL } from './pod.ts';
import { POD_MARKS } from './pod-state.ts';

const DEFAULT_RESOURCES = { requests: { cpu: '100m', memory: '256Mi' } };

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
  /** How many Pods to run, which is more than `spec.brokers` while some are drained. */
  readonly brokers: number;
  readonly defaults: ClusterDefaults;
}

export interface ObservedCluster {
  find(kind: ManagedKind, name: ObjectName): KubeObject | undefined;
  readonly nodes: readonly Stored<V1Node>[];
  /** Changes when a Secret does. */
  readonly secretsHash: string;
  /** The certificates of the cluster's authority, once it has one. */
  readonly trust?: string;
}

export interface ClusterPlan {
  /** Only the objects that are missing or differ. */
  readonly writes: readonly Manifest[];
  /** All that it should have. */
  readonly manifests: readonly Manifest[];
  /** A claim template cannot change, so the StatefulSet must go, without its Pods, and be made again. */
  readonly replacesStatefulSet: boolean;
  readonly revision: string;
  readonly secretsHash: string;
  readonly exposure: Exposure | undefined;
  readonly zonesByNode: Readonly<Record<string, string>>;
}

export function planCluster(desired: DesiredCluster, observed: ObservedCluster): ClusterPlan {
  const { owner, spec, brokers } = desired;
  const { nodes, secretsHash, trust } = observed;
  const { networkAccess } = desired.defaults;
  const statefulSet = observed.find('StatefulSet', owner) as V1StatefulSet | undefined;
  const claimSize = statefulSet?.spec?.volumeClaimTemplates?.[0]?.spec?.resources?.requests?.storage;
  const { labels, annotations } = spec.pod ?? {};
  const revision = hashOf([podSpec(desired, undefined), labels, annotations]);
  const marks = { [POD_MARKS.revision]: revision, [POD_MARKS.secrets]: secretsHash, [POD_MARKS.brokers]: `${brokers}` };
  const pod = {
    metadata: { labels: { ...labels, ...labelsOf(owner.name) }, annotations: { ...annotations, ...marks } },
    spec: podSpec(desired, statefulSet?.spec?.template.spec?.containers[0]?.resources),
  };
  const findService = (name: string): V1Service | undefined => observed.find('Service', { ...owner, name });
  const exposure = spec.external && planExposure(owner, spec.external, brokers, nodes, findService);
  const zonesByNode = zonesOf(nodes);
  const manifests = [
    ...(exposure?.services ?? []),
    ...(networkAccess ? [networkPolicy(owner, networkAccess, exposure !== undefined)] : []),
    ...(trust ? [owned(owner, 'ConfigMap', names.trust(owner.name), { data: { 'ca.crt': trust } })] : []),
    ...clusterManifests(owner, {
      brokers,
      properties: brokerProperties(owner, brokers, desired.settings),
      zonesByNode,
      addresses: exposure?.addresses ?? {},
      pod,
      claim: claimSpec(spec, claimSize),
    }),
  ];
  const isGoing = statefulSet?.metadata?.deletionTimestamp !== undefined;
  const writes = manifests.filter(
    ({ kind, name, object }) => !(kind === 'StatefulSet' && isGoing) && !satisfies(observed.find(kind, name), object),
  );
  // Only once the API server has taken the rest of the spec, so that it will take the new StatefulSet too.
  const isCurrent = !isGoing && !writes.some(({ kind }) => kind === 'StatefulSet');
  return {
    writes,
    manifests,
    replacesStatefulSet: isCurrent && claimSize !== undefined && !sameQuantity(claimSize, spec.storage.size),
    revision,
    secretsHash,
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
  { owner, spec, settings, defaults }: DesiredCluster,
  stored: V1ResourceRequirements | undefined,
): V1PodTemplateSpec['spec'] {
  const { requests, limits }: ClusterSpec['resources'] = spec.resources ?? DEFAULT_RESOURCES;
  return brokerPodSpec({
    cluster: owner.name,
    image: spec.image ?? defaults.image,
    imagePullSecrets: defaults.imagePullSecrets,
    resources: { requests: speltAs(stored?.requests, requests), limits: speltAs(stored?.limits, limits) },
    domain: serviceDomain(names.headlessService(owner.name), owner.namespace, defaults),
    settings: settingsOfKind('static', settings),
    security: podSecurity(owner.name, spec),
    options: spec.pod ?? {},
  });
}

/** Keeps the API server's spelling of an equal quantity, which would otherwise look like drift for ever. */
function speltAs(
  stored: Record<string, string> | undefined,
  wanted: Record<string, string | number> | undefined,
): Record<string, string> | undefined {
  if (wanted === undefined) return undefined;
  const entries = Object.entries(wanted).map(([resource, quantity]) => {
    const spelling = stored?.[resource];
    return [resource, spelling !== undefined && sameQuantity(spelling, quantity) ? spelling : String(quantity)];
  });
  return Object.fromEntries(entries);
}

function claimSpec({ storage }: ClusterSpec, storedSize: string | undefined): V1PersistentVolumeClaimSpec {
  return {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: storedSize ?? storage.size } },
    storageClassName: storage.className,
    volumeMode: 'Filesystem',
  };
}
