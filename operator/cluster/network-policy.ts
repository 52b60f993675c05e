import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import { isExposed, type Listener } from '../../crds/listeners.ts';
import { names, selectorLabels } from '../../kube/names.ts';
import { type Manifest, type Owner, owned } from './manifests.ts';

/** Each is a rule's `from`, as the chart gives it. */
export interface NetworkAccess {
  readonly clientsFrom: readonly object[];
  readonly adminFrom: readonly object[];
}

/** Plain JSON, since the client's typed model of a NetworkPolicy drops `from`. */
export function networkPolicy(
  owner: Owner,
  access: NetworkAccess,
  listeners: readonly Listener[],
  stillOpen: readonly Listener[],
): Manifest {
  const isForAll = (listener: Listener): boolean => isExposed(listener) && !stillOpen.includes(listener);
  const podSelector = { matchLabels: selectorLabels(owner.name) };
  const ports = (port: number): object[] => [{ port, protocol: 'TCP' }];
  // A rule with an empty `from` would let everyone in.
  const rule = (port: number, from: readonly object[]): object[] =>
    from.length === 0 ? [] : [{ ports: ports(port), from }];
  const ingress = [
    // Brokers take each other's pulse over UDP.
    { ports: [...ports(DEFAULT_PORTS.PEER), { port: DEFAULT_PORTS.PEER, protocol: 'UDP' }], from: [{ podSelector }] },
    ...listeners.flatMap((listener) => (isForAll(listener) ? [] : rule(listener.port, access.clientsFrom))),
    ...rule(DEFAULT_PORTS.ADMIN, access.adminFrom),
    ...listeners.filter(isForAll).map(({ port }) => ({ ports: ports(port) })),
  ];
  const spec = { podSelector, policyTypes: ['Ingress'], ingress };
  return owned(owner, 'NetworkPolicy', names.broker(owner.name), { spec });
}
