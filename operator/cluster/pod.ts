import type { V1Container, V1PodSpec, V1Probe, V1ResourceRequirements } from '@kubernetes/client-node';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { PodOptions } from '../../crds/cluster-pod.ts';
import { names, SECRETS, selectorLabels } from '../../kube/names.ts';
import { MOUNTS, PROPERTIES_FILE } from './broker-properties.ts';
import type { PodSecurity } from './security.ts';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const DATA_VOLUME = 'data';
export const EXTERNAL_PORT = 9094;
const USER_ID = 10001;

/**
 * Works out what differs from Pod to Pod. The zone and the external address come from ConfigMaps that cover all nodes,
 * so that a broker needs neither the right to read nodes nor a running operator in order to start. One whose external
 * address is not known yet starts without that listener, and is restarted when it is.
 */
const START_SCRIPT = `zone=$(cat "${MOUNTS.zones}/$NODE_NAME" 2>/dev/null)
host=$(cat "${MOUNTS.addresses}/host.$POD_NAME" 2>/dev/null || cat "${MOUNTS.addresses}/node.$NODE_NAME" 2>/dev/null)
port=$(cat "${MOUNTS.addresses}/port.$POD_NAME" 2>/dev/null)
case $host in *:*) host="[$host]" ;; esac
case $POD_IP in *:*) ip="[$POD_IP]" any='[::]' ;; *) ip=$POD_IP any=0.0.0.0 ;; esac
bound="CLIENT://$any:${DEFAULT_PORTS.CLIENT},PEER://$any:${DEFAULT_PORTS.PEER},ADMIN://$any:${DEFAULT_PORTS.ADMIN}"
told="CLIENT://$POD_NAME.$BROKER_DOMAIN:${DEFAULT_PORTS.CLIENT},PEER://$ip:${DEFAULT_PORTS.PEER}"
if [ -n "$EXTERNAL_PORT" ] && [ -n "$host" ] && [ -n "$port" ]; then
  bound="$bound,EXTERNAL://$any:$EXTERNAL_PORT" told="$told,EXTERNAL://$host:$port"
  PROTOCOLS="$PROTOCOLS,EXTERNAL:$EXTERNAL_PROTOCOL" SETTINGS="$SETTINGS $EXTERNAL_SETTINGS"
fi
for setting in $SETTINGS "listener.security.protocol.map=$PROTOCOLS"; do set -- "$@" --set "$setting"; done
exec tidemark broker --config ${MOUNTS.config}/${PROPERTIES_FILE} "$@" \\
  --set "node.id=\${POD_NAME##*-}" \${zone:+--set "broker.rack=$zone"} \\
  --set "listeners=$bound" --set "advertised.listeners=$told"
`;

export interface BrokerPod {
  readonly cluster: string;
  readonly image: string;
  readonly imagePullSecrets: readonly string[];
  readonly resources: V1ResourceRequirements;
  /** Under which each Pod has its stable name. */
  readonly domain: string;
  readonly hasExternalListener: boolean;
  /** Part of the Pod, so that a container which restarts during a roll keeps those that it had. */
  readonly settings: ConfigValues;
  readonly security: PodSecurity;
  readonly options: PodOptions;
}

export function brokerPodSpec(pod: BrokerPod): V1PodSpec {
  const { cluster, options } = pod;
  const secrets = Object.values(SECRETS).map(({ name, key }) => ({
    secret: { name: name(cluster), items: [{ key, path: key }] },
  }));
  return {
    serviceAccountName: names.broker(cluster),
    enableServiceLinks: false,
    imagePullSecrets: options.imagePullSecrets ?? pod.imagePullSecrets.map((name) => ({ name })),
    nodeSelector: options.nodeSelector,
    tolerations: options.tolerations,
    priorityClassName: options.priorityClassName,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER_ID,
      runAsGroup: USER_ID,
      fsGroup: USER_ID,
      // Otherwise each start waits for every segment's owner to be set again.
      fsGroupChangePolicy: 'OnRootMismatch',
      seccompProfile: { type: 'RuntimeDefault' },
    },
    ...spreading(cluster, options),
    containers: [brokerContainer(pod)],
    volumes: [
      { name: 'config', configMap: { name: names.config(cluster) } },
      { name: 'zones', configMap: { name: names.zones(cluster) } },
      { name: 'addresses', configMap: { name: names.addresses(cluster) } },
      { name: 'secrets', projected: { defaultMode: 0o440, sources: secrets } },
      ...pod.security.volumes.map(({ name, secretName }) => ({ name, secret: { secretName, defaultMode: 0o440 } })),
    ],
  };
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

function brokerContainer({
  image,
  resources,
  domain,
  hasExternalListener,
  security,
  settings,
}: BrokerPod): V1Container {
  const ports = { ...DEFAULT_PORTS, ...(hasExternalListener && { EXTERNAL: EXTERNAL_PORT }) };
  const fields = { POD_NAME: 'metadata.name', POD_IP: 'status.podIP', NODE_NAME: 'spec.nodeName' };
  return {
    name: 'broker',
    image,
    // Kubernetes would expand $(NAME) in a value.
    command: [
      'sh',
      '-c',
      START_SCRIPT,
      'sh',
      ...Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value.split('$').join('$$')}`]),
    ],
    env: [
      ...Object.entries(fields).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } })),
      { name: 'BROKER_DOMAIN', value: domain },
      ...(hasExternalListener ? [{ name: 'EXTERNAL_PORT', value: String(EXTERNAL_PORT) }] : []),
      ...Object.entries(security.env).map(([name, value]) => ({ name, value })),
    ],
    ports: Object.entries(ports).map(([name, containerPort]) => ({ name: name.toLowerCase(), containerPort })),
    resources,
    // Recovering large logs may take long, and killing the broker would only start that again.
    startupProbe: probe('/healthz', 1, 3600),
    livenessProbe: probe('/healthz', 10, 6),
    // The PodDisruptionBudget is only as current as this.
    readinessProbe: probe('/readyz', 1, 1),
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [
      ...Object.entries(MOUNTS).map(([name, mountPath]) => ({ name, mountPath })),
      ...security.volumes.map(({ name, mountPath }) => ({ name, mountPath })),
    ],
  };
}

function probe(path: string, periodSeconds: number, failureThreshold: number): V1Probe {
  return { httpGet: { path, port: 'admin' }, periodSeconds, failureThreshold, timeoutSeconds: 5 };
}
