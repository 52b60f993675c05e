import type { V1Node, V1Pod, V1Service } from '@kubernetes/client-node';
import { type Address, formatAddress } from '../../broker/host/network.ts';
import type { ClusterStatus } from '../../crds/cluster.ts';
import type { External } from '../../crds/cluster-external.ts';
import { EXTERNAL_PORT } from '../../crds/listeners.ts';
import type { BrokerPlace } from '../../kube/broker-map.ts';
import { names, selectorLabels } from '../../kube/names.ts';
import type { Stored } from '../../kube/objects.ts';
import type { ClusterObject } from '../caches.ts';
import { met, underway, type Verdict } from '../runtime/status.ts';
import { type Manifest, type Owner, owned } from './manifests.ts';
import { isReady, listed } from './pod-state.ts';

const MAX_BOOTSTRAP_SERVERS = 3;

/** How clients outside Kubernetes reach a cluster. */
export interface Exposure {
  readonly services: readonly Manifest[];
  /** What Pods read as they start: `port.<pod>`, and `host.<pod>` or else `node.<node>`. */
  readonly addresses: Readonly<Record<string, string>>;
  /** Every name and address under which a client may reach a broker. */
  readonly hosts: readonly string[];
  /** The Services that have no address yet. */
  readonly pending: readonly string[];
  /** Where the bootstrap Service is, for a client that would use this host of a broker. */
  bootstrap(hostOfBroker: string | undefined): string | undefined;
}

export function planExposure(
  owner: Owner,
  external: External,
  brokers: readonly BrokerPlace[],
  nodes: readonly Stored<V1Node>[],
  findService: (name: string) => V1Service | undefined,
): Exposure {
  const isNodePort = external.type === 'NodePort';
  const portOf = (service: V1Service | undefined): number | undefined =>
    isNodePort ? service?.spec?.ports?.[0]?.nodePort : EXTERNAL_PORT;
  const isAddressed = (service: V1Service | undefined): boolean =>
    (isNodePort ? portOf(service) : balancerHost(service)) !== undefined;

  const entries: [string, string | number | undefined][] = [];
  for (const { id, pod } of brokers) {
    const service = findService(names.brokerService(owner.name, id));
    const host = external.host?.replaceAll('{id}', String(id)) ?? (isNodePort ? undefined : balancerHost(service));
    entries.push([`host.${pod}`, host], [`port.${pod}`, portOf(service)]);
  }
  if (isNodePort) for (const node of nodes) entries.push([`node.${node.metadata.name}`, nodeHost(node)]);

  const services = externalServices(owner, external, brokers);
  const entrance = findService(names.externalService(owner.name));
  const hosts = [
    balancerHost(entrance),
    ...entries.map(([key, value]) => (key.startsWith('port.') ? undefined : value)),
  ];
  return {
    services,
    hosts: hosts.flatMap((host) => (host ? String(host) : [])),
    addresses: Object.fromEntries(entries.flatMap(([key, value]) => (value ? [[key, String(value)]] : [])).sort()),
    pending: services.map(({ name }) => name.name).filter((name) => !isAddressed(findService(name))),
    bootstrap(hostOfBroker): string | undefined {
      const [host, port] = [isNodePort ? hostOfBroker : balancerHost(entrance), portOf(entrance)];
      return host === undefined || port === undefined ? undefined : formatAddress({ host, port });
    },
  };
}

/** What the Pod would advertise if it started now. Its start script makes the same choice. */
export function externalAddress({ addresses }: Exposure, pod: string, node: string | undefined): Address | undefined {
  const [host, port] = [addresses[`host.${pod}`] ?? addresses[`node.${node}`], addresses[`port.${pod}`]];
  return host === undefined || port === undefined ? undefined : { host, port: Number(port) };
}

/**
 * A node port leads only to the ready brokers on its own node, so no one address serves while any broker may be down.
 * The list stays as it was while a Pod is being replaced, since each change of it rewrites the Users' Secrets.
 */
export function bootstrapFields(
  exposure: Exposure | undefined,
  { status }: ClusterObject,
  members: readonly BrokerPlace[],
  pods: readonly Stored<V1Pod>[],
): Pick<ClusterStatus, 'externalBootstrap' | 'externalBootstrapServers'> {
  const ways = members.slice(0, MAX_BOOTSTRAP_SERVERS).map(({ pod: name }) => {
    const pod = pods.find((each) => each.metadata.name === name);
    return { pod, address: exposure?.bootstrap(externalAddress(exposure, name, pod?.spec?.nodeName)?.host) };
  });
  const known = ways.filter(({ address }) => address !== undefined);
  const servers = [...new Set(known.map(({ address }) => address))].join(',') || undefined;
  const former = exposure && known.length < ways.length ? status?.externalBootstrapServers : undefined;
  return {
    externalBootstrap: (known.find(({ pod }) => isReady(pod)) ?? known[0])?.address,
    externalBootstrapServers: former ?? servers,
  };
}

export function exposureVerdict({ pending }: Exposure): Verdict {
  if (pending.length > 0) return underway('AwaitingAddress', `Services without an address: ${listed(pending)}.`);
  return met('Exposed', 'Every external Service has an address.');
}

function externalServices(owner: Owner, external: External, brokers: readonly BrokerPlace[]): Manifest[] {
  const { type, annotations, firstNodePort, sourceRanges, trafficPolicy = 'Local' } = external;
  const service = (name: string, portOffset: number, spec: object): Manifest => {
    const nodePort = firstNodePort === undefined ? undefined : firstNodePort + portOffset;
    const ports = [{ name: 'external', port: EXTERNAL_PORT, targetPort: 'external', nodePort }];
    // A node that passes a connection on to another node puts its own address in the client's place.
    const whole = {
      type,
      ports,
      externalTrafficPolicy: trafficPolicy,
      loadBalancerSourceRanges: sourceRanges,
      ...spec,
    };
    return owned(owner, 'Service', name, { spec: whole }, annotations);
  };
  const selector = selectorLabels(owner.name);
  const brokerService = ({ id, pod }: BrokerPlace): Manifest =>
    service(names.brokerService(owner.name, id), id + 1, {
      selector: { ...selector, 'statefulset.kubernetes.io/pod-name': pod },
      // A broker that is catching up with one partition may lead another.
      publishNotReadyAddresses: true,
    });
  return [service(names.externalService(owner.name), 0, { selector }), ...brokers.map(brokerService)];
}

function balancerHost(service: V1Service | undefined): string | undefined {
  const [ingress] = service?.status?.loadBalancer?.ingress ?? [];
  return ingress?.hostname ?? ingress?.ip;
}

function nodeHost({ status }: V1Node): string | undefined {
  const addressOf = (wanted: string): string | undefined =>
    status?.addresses?.find(({ type }) => type === wanted)?.address;
  return addressOf('ExternalIP') ?? addressOf('InternalIP');
}
