// Where clients outside Kubernetes find each broker, by what the spec says and what Kubernetes has given the Services.
import type { V1Node, V1Service } from '@kubernetes/client-node';
import type { BrokerInfo } from '../../../admin-api/contract.ts';
import { type Address, formatAddress } from '../../../broker/host/network.ts';
import {
  type ExposedListener,
  isExposed,
  type Listener,
  type ListenerFields,
  listenersOf,
} from '../../../crds/listeners.ts';
import type { Stored } from '../../../kube/objects.ts';
import { addressKey, nodeKey, recordedAddress } from '../../../kube/start-broker.ts';
import type { Caches } from '../../caches.ts';
import type { Owner } from '../manifests.ts';
import { type BrokerName, type Entrance, entrancesOf } from './entrances.ts';

/** An entrance, with as much of its address as is known. A node port with no host is on the broker's node. */
export interface LocatedEntrance extends Entrance {
  readonly isPending: boolean;
}

export interface ListenerExposure {
  readonly listener: ExposedListener;
  readonly bootstrap: LocatedEntrance;
  readonly brokers: readonly (LocatedEntrance & { readonly broker: BrokerName })[];
  /** Every name and address under which a client may reach a broker. */
  readonly hosts: readonly string[];
}

export interface Exposure {
  readonly listeners: readonly ListenerExposure[];
  /** What Pods read as they start. */
  readonly addresses: Readonly<Record<string, string>>;
}

type FindService = (name: string) => V1Service | undefined;

export function planExposure(
  owner: Owner,
  listeners: readonly Listener[],
  brokers: readonly BrokerName[],
  nodes: readonly Stored<V1Node>[],
  findService: FindService,
): Exposure {
  const nodeHosts = nodes.map((node) => [nodeKey(node.metadata.name), nodeHost(node)] as const);
  const exposed = listeners.filter(isExposed).map((listener): ListenerExposure => {
    const locate = <Given extends Entrance>(entrance: Given): Given & LocatedEntrance =>
      located(listener, entrance, findService(entrance.name));
    const entrances = entrancesOf(owner.name, listener, brokers);
    const [bootstrap, ofBrokers] = [locate(entrances.bootstrap), entrances.brokers.map(locate)];
    const hosts = [
      ...[bootstrap, ...ofBrokers].map(({ host }) => host),
      ...(isOnNodes(listener) ? nodeHosts.map(([, host]) => host) : []),
    ];
    return { listener, bootstrap, brokers: ofBrokers, hosts: hosts.filter((host) => host !== undefined) };
  });
  const entries = exposed.flatMap(({ listener, brokers: entrances }) =>
    entrances.flatMap(({ broker: { pod }, host, port }) => [
      [addressKey('host', listener.name, pod), host],
      // A port alone would stand for one on the node.
      [addressKey('port', listener.name, pod), host !== undefined || isOnNodes(listener) ? port : undefined],
    ]),
  );
  const all = [...entries, ...(exposed.some(({ listener }) => isOnNodes(listener)) ? nodeHosts : [])];
  const known = all.flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  return { listeners: exposed, addresses: Object.fromEntries(known.sort()) };
}

/** By the Services as they were last seen. */
export function cachedExposure(
  caches: Caches,
  owner: Owner,
  spec: ListenerFields,
  brokers: readonly BrokerName[],
): Exposure {
  const findService: FindService = (name) => caches.managed.Service.get({ ...owner, name });
  return planExposure(owner, listenersOf(spec), brokers, caches.nodes.list(), findService);
}

/** What the Pod would advertise if it started now. */
export function addressOf({ addresses }: Exposure, listener: string, pod: string, node = ''): Address | undefined {
  return recordedAddress((key) => addresses[key], listener, pod, node);
}

export function advertisesOtherAddress(exposure: Exposure, broker: BrokerInfo, pod: string, node?: string): boolean {
  return exposure.listeners.some(({ listener: { name } }) => {
    const [wanted, advertised] = [addressOf(exposure, name, pod, node), broker.listeners[name.toUpperCase()]];
    return wanted !== undefined && (advertised === undefined || formatAddress(advertised) !== formatAddress(wanted));
  });
}

export function isOnNodes({ expose }: ExposedListener): boolean {
  return expose.type === 'NodePort';
}

function located<Given extends Entrance>(
  { expose }: ExposedListener,
  entrance: Given,
  service: V1Service | undefined,
): Given & LocatedEntrance {
  switch (expose.type) {
    case 'NodePort': {
      const nodePort = service?.spec?.ports?.[0]?.nodePort;
      return { ...entrance, port: entrance.port ?? nodePort, isPending: nodePort === undefined };
    }
    case 'LoadBalancer': {
      const [ingress] = service?.status?.loadBalancer?.ingress ?? [];
      const host = ingress?.hostname ?? ingress?.ip;
      return { ...entrance, host: entrance.host ?? host, isPending: host === undefined };
    }
    case 'Gateway':
      return { ...entrance, isPending: service === undefined };
  }
}

function nodeHost({ status }: V1Node): string | undefined {
  const addressOfType = (wanted: string): string | undefined =>
    status?.addresses?.find(({ type }) => type === wanted)?.address;
  return addressOfType('ExternalIP') ?? addressOfType('InternalIP');
}
