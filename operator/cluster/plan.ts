import type {
  V1PersistentVolumeClaimSpec,
  V1PodTemplateSpec,
  V1ResourceRequirements,
  V1StatefulSet,
} from '@kubernetes/client-node';
import type { ConfigValues } from '../../broker/metadata/image.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import { GROUP } from '../../crds/kind.ts';
import type { Problem } from '../../crds/problems.ts';
import { hashOf, satisfies } from '../kube/drift.ts';
import type { KubeObject, ObjectName } from '../kube/objects.ts';
import { sameQuantity } from '../kube/quantity.ts';
import { brokerProperties } from './broker-properties.ts';
import { clusterManifests, type ManagedKind, type Manifest, type Owner } from './manifests.ts';
import { labelsOf, names } from './names.ts';
import { brokerPodSpec } from './pod.ts';

/** On a Pod, covers all that a broker reads only as it starts. */
export const REVISION_ANNOTATION = `${GROUP}/revision`;
const DEFAULT_RESOURCES = { requests: { cpu: '100m', memory: '256Mi' } };

/** What the operator was started with. */
export interface ClusterDefaults {
  readonly image: string;
  readonly imagePullSecrets: readonly string[];
  readonly clusterDomain: string;
}

export interface DesiredCluster {
  readonly owner: Owner;
  readonly spec: ClusterSpec;
  /** `spec.config`, checked. */
  readonly settings: ConfigValues;
  readonly defaults: ClusterDefaults;
}

export interface ObservedCluster {
  find(kind: ManagedKind, name: ObjectName): KubeObject | undefined;
  readonly zonesByNode: Readonly<Record<string, string>>;
  /** Changes when a Secret does. */
  readonly secretsHash: string;
}

export interface ClusterPlan {
  /** Only the objects that are missing or differ. */
  readonly writes: readonly Manifest[];
  /** Changes that are held back. The rest of the spec is applied. */
  readonly refused: readonly Problem[];
  readonly brokers: number;
  readonly revision: string;
}

export function planCluster(desired: DesiredCluster, observed: ObservedCluster): ClusterPlan {
  const { owner, spec, settings } = desired;
  const running: V1StatefulSet['spec'] = (observed.find('StatefulSet', owner) as V1StatefulSet | undefined)?.spec;
  const brokers = Math.max(spec.brokers, running?.replicas ?? 0);
  // A StatefulSet's claim template cannot change.
  const claim = claimSpec(spec, running?.volumeClaimTemplates?.[0]?.spec?.resources?.requests?.storage);
  const revision = hashOf([podSpec(desired, undefined), settings, observed.secretsHash]);
  const pod = {
    metadata: { labels: labelsOf(owner.name), annotations: { [REVISION_ANNOTATION]: revision } },
    spec: podSpec(desired, running?.template.spec?.containers[0]?.resources),
  };
  const properties = brokerProperties(owner, brokers, settings);
  const manifests = clusterManifests(owner, { brokers, properties, zonesByNode: observed.zonesByNode, pod, claim });
  return {
    writes: manifests.filter(({ kind, name, object }) => !satisfies(observed.find(kind, name), object)),
    refused: refusedChanges(spec, brokers, claim),
    brokers,
    revision,
  };
}

export function serviceDomain(service: string, namespace: string, { clusterDomain }: ClusterDefaults): string {
  return `${service}.${namespace}.svc.${clusterDomain}`;
}

function podSpec(
  { owner, spec, defaults }: DesiredCluster,
  stored: V1ResourceRequirements | undefined,
): V1PodTemplateSpec['spec'] {
  const { requests, limits }: ClusterSpec['resources'] = spec.resources ?? DEFAULT_RESOURCES;
  return brokerPodSpec({
    cluster: owner.name,
    image: spec.image ?? defaults.image,
    imagePullSecrets: defaults.imagePullSecrets,
    resources: { requests: speltAs(stored?.requests, requests), limits: speltAs(stored?.limits, limits) },
    domain: serviceDomain(names.headlessService(owner.name), owner.namespace, defaults),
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

function refusedChanges(spec: ClusterSpec, brokers: number, claim: V1PersistentVolumeClaimSpec): Problem[] {
  const problems: Problem[] = [];
  if (spec.brokers < brokers) {
    const remedy = `brokers cannot be removed, because their replicas would go with them; set it back to ${brokers}`;
    problems.push({ field: 'spec.brokers', value: spec.brokers, remedy });
  }
  const size = claim.resources?.requests?.storage ?? '0';
  if (!sameQuantity(size, spec.storage.size)) {
    const remedy = `the operator does not resize volumes; set it back to ${size}, and to grow them edit each claim`;
    problems.push({ field: 'spec.storage.size', value: spec.storage.size, remedy });
  }
  return problems;
}
