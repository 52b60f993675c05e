import type { V1Pod } from '@kubernetes/client-node';
import { formatAddress } from '../../../broker/host/network.ts';
import type { ClusterStatus } from '../../../crds/cluster.ts';
import { bootstrapOf, EXTERNAL_LISTENER, listenersOf } from '../../../crds/listeners.ts';
import { names } from '../../../kube/names.ts';
import type { Stored } from '../../../kube/objects.ts';
import type { ClusterObject } from '../../caches.ts';
import { met, underway, type Verdict } from '../../runtime/status.ts';
import { type ClusterDefaults, serviceDomain } from '../plan.ts';
import { isReady, listed } from '../pod-state.ts';
import { addressOf, type Exposure, isOnNodes, type ListenerExposure } from './exposure.ts';

const MAX_BOOTSTRAP_SERVERS = 3;

interface Brokers {
  /** The ids of those that are to stay. */
  readonly members: readonly number[];
  readonly pods: readonly Stored<V1Pod>[];
}

export function bootstrapFields(
  exposure: Exposure,
  { metadata, spec, status }: ClusterObject,
  running: Brokers,
  defaults: ClusterDefaults,
): Pick<ClusterStatus, 'listeners' | 'externalBootstrap' | 'externalBootstrapServers'> {
  const domain = serviceDomain(names.bootstrapService(metadata.name), metadata.namespace, defaults);
  const outside = new Map(
    exposure.listeners.map((each) => {
      const { name } = each.listener;
      return [name, bootstrapServers(exposure, each, running, bootstrapOf(status, name))];
    }),
  );
  return {
    listeners: listenersOf(spec).map(({ name, port, expose }) => ({
      name,
      bootstrap: expose === undefined ? `${domain}:${port}` : outside.get(name)?.all,
    })),
    externalBootstrap: outside.get(EXTERNAL_LISTENER)?.best,
    externalBootstrapServers: outside.get(EXTERNAL_LISTENER)?.all,
  };
}

/**
 * A node port leads only to the ready brokers on its own node, so no one address serves while any broker may be down.
 * The list stays as it was while a Pod is being replaced, since each change of it rewrites the Users' Secrets.
 */
function bootstrapServers(
  exposure: Exposure,
  { listener, bootstrap, brokers }: ListenerExposure,
  { members, pods }: Brokers,
  former: string | undefined,
): { best: string | undefined; all: string | undefined } {
  const at = (host: string | undefined): string | undefined =>
    host === undefined || bootstrap.port === undefined ? undefined : formatAddress({ host, port: bootstrap.port });
  if (bootstrap.host !== undefined || !isOnNodes(listener)) {
    return { best: at(bootstrap.host), all: at(bootstrap.host) };
  }
  const staying = brokers.filter(({ broker }) => members.includes(broker.id));
  const ways = staying.slice(0, MAX_BOOTSTRAP_SERVERS).map(({ broker }) => {
    const pod = pods.find(({ metadata }) => metadata.name === broker.pod);
    return { pod, address: at(addressOf(exposure, listener.name, broker.pod, pod?.spec?.nodeName)?.host) };
  });
  const known = ways.filter(({ address }) => address !== undefined);
  const servers = [...new Set(known.map(({ address }) => address))].join(',') || undefined;
  return {
    best: (known.find(({ pod }) => isReady(pod)) ?? known[0])?.address,
    all: (known.length < ways.length ? former : undefined) ?? servers,
  };
}

/** Undefined if no listener is exposed. */
export function exposureVerdict({ listeners }: Exposure, ofRoutes: Verdict | undefined): Verdict | undefined {
  if (listeners.length === 0) return undefined;
  const pending = listeners
    .flatMap(({ bootstrap, brokers }) => [bootstrap, ...brokers])
    .filter((each) => each.isPending);
  if (pending.length === 0) return ofRoutes ?? met('Exposed', 'Every external Service has an address.');
  return underway('AwaitingAddress', `Services without an address: ${listed(pending.map(({ name }) => name))}.`);
}
