import type { V1Container, V1KeyToPath, V1PodSpec, V1Probe, V1ResourceRequirements } from '@kubernetes/client-node';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { PodOptions } from '../../crds/cluster-pod.ts';
import { names, selectorLabels } from '../../kube/names.ts';
import { startCommand } from '../../kube/start-broker.ts';
import { BROKER_CONTAINER, START_PLAN_VARIABLE, type StartPlan } from '../../kube/start-plan.ts';
import { MOUNTS, PROPERTIES_FILE } from './broker-properties.ts';
import type { PodSecurity } from './listeners/security.ts';
import { withAdditions } from './pods/additions.ts';
import type { AllottedIds } from './pods/allotted-ids.ts';
import { keyringVolume } from './secrets/keyring.ts';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';

export interface BrokerPod {
  readonly cluster: string;
  readonly image: string;
  readonly imagePullSecrets: readonly string[];
  readonly resources: V1ResourceRequirements;
  /** Under which each Pod has its stable name. */
  readonly domain: string;
  /** Part of the Pod, so that a container which restarts during a roll keeps those that it had. */
  readonly settings: ConfigValues;
  readonly security: PodSecurity;
  readonly keyringItems: V1KeyToPath[];
  readonly options: PodOptions;
  readonly allottedIds?: AllottedIds;
}

export function brokerPodSpec(pod: BrokerPod): V1PodSpec {
  const { cluster, options } = pod;
  const own = {
    serviceAccountName: names.broker(cluster),
    enableServiceLinks: false,
    imagePullSecrets: options.imagePullSecrets ?? pod.imagePullSecrets.map((name) => ({ name })),
    nodeSelector: options.nodeSelector,
    tolerations: options.tolerations,
    priorityClassName: options.priorityClassName,
    ...spreading(cluster, options),
    containers: [brokerContainer(pod)],
    volumes: [
      { name: 'config', configMap: { name: names.config(cluster) } },
      { name: 'zones', configMap: { name: names.zones(cluster) } },
      { name: 'addresses', configMap: { name: names.addresses(cluster) } },
      keyringVolume(cluster, pod.keyringItems),
      ...pod.security.volumes.map(({ name, secretName }) => ({ name, secret: { secretName, defaultMode: 0o440 } })),
    ],
  };
  return withAdditions(own, options, pod.allottedIds);
}

/** Preferences only, so that three brokers still start on a laptop's one node. */
function spreading(cluster: string, options: PodOptions): Partial<V1PodSpec> {
  const labelSelector = { matchLabels: selectorLabels(cluster) };
  const apart = { weight: 100, podAffinityTerm: { topologyKey: 'kubernetes.io/hostname', labelSelector } };
  return {
    topologySpreadConstraints: (options.topologySpreadConstraints as V1PodSpec['topologySpreadConstraints']) ?? [
      { topologyKey: ZONE_LABEL, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway', labelSelector },
    ],
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] }, ...options.affinity },
  };
}

function brokerContainer({ image, resources, domain, security, settings }: BrokerPod): V1Container {
  const paths = { properties: `${MOUNTS.config}/${PROPERTIES_FILE}`, zones: MOUNTS.zones, addresses: MOUNTS.addresses };
  const plan: StartPlan = { ...security.plan, paths };
  const fields = { POD_NAME: 'metadata.name', POD_IP: 'status.podIP', NODE_NAME: 'spec.nodeName' };
  const flags = Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
  return {
    name: BROKER_CONTAINER,
    image,
    // Kubernetes would expand $(NAME).
    command: [...startCommand(), ...flags].map((word) => word.split('$').join('$$')),
    env: [
      ...Object.entries(fields).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } })),
      { name: 'BROKER_DOMAIN', value: domain },
      { name: START_PLAN_VARIABLE, value: JSON.stringify(plan) },
    ],
    ports: [...plan.listeners, plan.peer, plan.admin].map(({ name, port }) => ({ name, containerPort: port })),
    resources,
    // Recovering large logs may take long, and killing the broker would only start that again.
    startupProbe: probe('/healthz', 1, 3600),
    livenessProbe: probe('/healthz', 10, 6),
    // The PodDisruptionBudget is only as current as this.
    readinessProbe: probe('/readyz', 1, 1),
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [
      ...Object.entries(MOUNTS).map(([name, mountPath]) => ({ name, mountPath })),
      ...security.volumes.map(({ name, mountPath }) => ({ name, mountPath })),
    ],
  };
}

function probe(path: string, periodSeconds: number, failureThreshold: number): V1Probe {
  return { httpGet: { path, port: 'admin' }, periodSeconds, failureThreshold, timeoutSeconds: 5 };
}
