import type { V1ServicePort } from '@kubernetes/client-node';
import { DEFAULT_PORTS } from '../../../broker/settings/broker-config.ts';
import { GROUP } from '../../../crds/kind.ts';
import {
  CLIENT_LISTENER,
  type ExposedListener,
  hasLogin,
  isDeclared,
  isExposed,
  type Listener,
} from '../../../crds/listeners.ts';
import { names, selectorLabels } from '../../../kube/names.ts';
import { type Manifest, type Owner, owned } from '../manifests.ts';
import type { Entrance } from './entrances.ts';
import type { Exposure } from './exposure.ts';

/** Marks a Service that a TLSRoute leads to. The operator looks for routes only while there is one, or should be. */
export const ROUTED_MARK = `${GROUP}/routed`;

export function listenerServices(
  owner: Owner,
  listeners: readonly Listener[],
  exposure: Exposure,
  stillOpen: readonly Listener[],
): Manifest[] {
  const selector = selectorLabels(owner.name);
  const ports = [
    ...listeners.filter((listener) => !isExposed(listener)).map(({ name, port }) => servicePort(name, port)),
    servicePort('admin', DEFAULT_PORTS.ADMIN),
  ];
  // A mesh secures only the ports that some Service declares, also where a Pod is dialled by its IP address.
  const ofPods = [...ports, servicePort('peer', DEFAULT_PORTS.PEER)];
  return [
    ...exposure.listeners.flatMap(({ listener, bootstrap, brokers }) =>
      [bootstrap, ...brokers].map((entrance) =>
        entranceService(owner, listener, entrance, stillOpen.includes(listener)),
      ),
    ),
    // A broker may be made a leader before Kubernetes has seen it ready, and its name must resolve by then.
    owned(owner, 'Service', names.headlessService(owner.name), {
      spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector, ports: ofPods },
    }),
    owned(owner, 'Service', names.bootstrapService(owner.name), { spec: { selector, ports } }),
  ];
}

/**
 * For Pods, and for the Services that expose these listeners. One edit may give a listener a login and expose it, and
 * its Services must not lead to a Pod that is still without the login.
 */
export function loginLabels(listeners: readonly Listener[]): Record<string, string> {
  const guarded = listeners.filter((listener) => listener.name !== CLIENT_LISTENER && hasLogin(listener));
  return Object.fromEntries(guarded.map(({ name }) => [`${GROUP}/login-${name}`, 'true']));
}

/** With `tcp`, a mesh neither guesses the protocol nor routes by a Host header, which is a Pod's IP address. */
function servicePort(name: string, port: number): V1ServicePort {
  return { name, port, targetPort: name, appProtocol: 'tcp' };
}

function entranceService(owner: Owner, listener: ExposedListener, entrance: Entrance, isStillOpen: boolean): Manifest {
  const { type, sourceRanges, trafficPolicy = 'Local' } = listener.expose;
  const { name, broker, nodePort, annotations } = entrance;
  const port = (type === 'LoadBalancer' ? entrance.port : undefined) ?? listener.port;
  const spec = {
    selector: {
      ...selectorLabels(owner.name),
      // Pods that were made before the label must stay within reach of `spec.external`.
      ...((isDeclared(listener) || isStillOpen) && loginLabels([listener])),
      ...(broker && { 'statefulset.kubernetes.io/pod-name': broker.pod }),
    },
    // A broker that is catching up with one partition may lead another.
    ...(broker && { publishNotReadyAddresses: true }),
    ports: [{ ...servicePort(listener.name, port), nodePort }],
  };
  if (type === 'Gateway') {
    return owned(
      owner,
      'Service',
      name,
      { spec: { type: 'ClusterIP', ...spec } },
      { ...annotations, [ROUTED_MARK]: 'true' },
    );
  }
  // A node that passes a connection on to another node puts its own address in the client's place.
  const outward = { type, externalTrafficPolicy: trafficPolicy, loadBalancerSourceRanges: sourceRanges };
  return owned(owner, 'Service', name, { spec: { ...outward, ...spec } }, { ...annotations });
}
