import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { idsBelow } from '../../broker/metadata/members.ts';
import { readPodNames } from '../../broker/process/pod-names.ts';
import { readText } from '../../broker/process/text-file.ts';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import { parseProperties } from '../../broker/settings/properties.ts';
import { CLIENT_LISTENER, listenerNamed, speaksTls } from '../../crds/listeners.ts';
import { BrokerMap } from '../../kube/broker-map.ts';
import { brokerIdOf, SECRETS, TLS_VOLUME } from '../../kube/names.ts';
import { type PodEnvironment, startPlanIn } from '../../kube/start-plan.ts';
import { flagsOf } from '../terminal/suggest.ts';
import type { KafkaRoute, Target, TargetOptions } from './target.ts';

const LOOPBACK = '127.0.0.1';

/**
 * The cluster of the broker in whose Pod the command runs, by the volumes under `mounts`. Undefined elsewhere, or if the
 * options name another. A broker may not read Pods, Secrets or resources, so this asks nothing of Kubernetes.
 */
export function ownPodTarget(
  options: TargetOptions,
  env: PodEnvironment,
  mounts = '/etc/tidemark',
): Target | undefined {
  const { POD_NAME, BROKER_DOMAIN } = env;
  const plan = startPlanIn(env);
  const path = join(mounts, 'config/broker.properties');
  if (POD_NAME === undefined || BROKER_DOMAIN === undefined || plan === undefined || !existsSync(path))
    return undefined;
  const settings = parseProperties(readText(path), path);
  const { 'cluster.name': cluster = '', 'store.namespace': namespace } = settings;
  const isOther = (options.cluster ?? cluster) !== cluster || (options.namespace ?? namespace) !== namespace;
  if (isOther || (options.context ?? options.kubeconfig) !== undefined) return undefined;

  // The size is the Cluster's, which a broker that is about to be removed lies beyond.
  const ownId = brokerIdOf({ metadata: { name: POD_NAME } });
  const podNames = readPodNames(path);
  const running = podNames ? Object.keys(podNames).map(Number) : idsBelow(Number(settings['cluster.brokers']));
  const ids = [...new Set([ownId, ...running])];
  const map = BrokerMap.ofPodNames(cluster, { ...podNames, [ownId]: POD_NAME });
  const hostOf = (id: number): string => `${map.pod(id)}.${BROKER_DOMAIN}`;
  const caIn = (volume: string): string | undefined => {
    const file = join(mounts, volume, 'ca.crt');
    return existsSync(file) ? readText(file) : undefined;
  };
  return {
    place: {
      ...{ kind: 'kubernetes', cluster, title: `Cluster ${cluster} in namespace ${namespace}` },
      flags: flagsOf({ '--cluster': cluster, '-n': namespace }),
      kubectl: `kubectl${flagsOf({ '-n': namespace })}`,
      podOf: (id) => map.pod(id),
      placeOf: (id) => map.place(id),
    },
    token: async () => readText(join(mounts, 'secrets', SECRETS.admin.key)).trim(),
    // Its own broker answers even if DNS is down, or a NetworkPolicy closes the others' admin ports.
    adminEndpoints: async () =>
      ids.map((id) => ({
        name: `broker ${id}`,
        url: `${speaksTls(plan.admin) ? 'https' : 'http'}://${id === ownId ? LOOPBACK : hostOf(id)}:${DEFAULT_PORTS.ADMIN}`,
        tls: { ca: caIn(TLS_VOLUME), servername: hostOf(id) },
      })),
    async kafkaRoute({ listener: name = CLIENT_LISTENER }): Promise<KafkaRoute> {
      const listener = listenerNamed(plan.listeners, name);
      if (listener?.advertises !== 'podName')
        throw new Error(`In a broker's Pod, reach the listener ${name} by --bootstrap.`);
      const { port, authentication, volume } = listener;
      return {
        bootstrap: ids.map((nodeId) => ({ nodeId, host: hostOf(nodeId), port })),
        dial: async (broker) => (broker.nodeId === ownId ? { ...broker, host: LOOPBACK } : broker),
        security: { authentication, trust: volume === undefined ? undefined : async () => caIn(volume) },
      };
    },
  };
}
