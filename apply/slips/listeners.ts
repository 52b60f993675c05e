import type { ClusterSpec } from '../../crds/cluster.ts';
import { brokerCountOf, IDS_PER_POOL, mayHaveBroker } from '../../crds/cluster-pools.ts';
import { type ExposedListener, hasLogin, isDeclared, isExposed, listenersOf } from '../../crds/listeners.ts';
import type { Problem } from '../../crds/problems.ts';

/** Kubernetes' default for `--service-node-port-range`. */
const NODE_PORTS = { first: 30_000, last: 32_767 };

export function listenerSlips(spec: ClusterSpec): Problem[] {
  const { external, tls, authentication } = spec;
  const listeners = listenersOf(spec);
  const guarded = listeners.find((listener) => isDeclared(listener) && hasLogin(listener));
  return [
    ...slip(
      'spec.tls.externalSecretName',
      tls?.externalSecretName,
      external === undefined &&
        tls?.externalSecretName !== undefined &&
        'there is no spec.external. Add it, or remove this',
    ),
    ...slip(
      'spec.authentication',
      authentication,
      authentication === undefined &&
        guarded !== undefined &&
        `whoever reaches port 9092 may do everything, also create users for the listener ${guarded.name}. Write Scram or Certificate, or None if that is meant`,
    ),
    ...listeners.filter(isExposed).flatMap((listener) => exposureSlips(spec, listener)),
  ];
}

function exposureSlips(spec: ClusterSpec, listener: ExposedListener): Problem[] {
  const { type, host, firstNodePort, brokers: overrides = [] } = listener.expose;
  const { pools = [] } = spec;
  const field = isDeclared(listener) ? `${listener.field}.expose` : listener.field;
  // A broker's node port follows from its id, and each pool has a range of its own.
  const ids = pools.length === 0 ? spec.brokers : IDS_PER_POOL * pools.length + (pools.at(-1)?.brokers ?? 0);
  const alike = brokerCountOf(spec) - overrides.filter((own) => (own.host ?? own.port) !== undefined).length;
  const isShared = type === 'LoadBalancer' && alike > 1 && host?.includes('{id}') === false;
  const isOutside =
    firstNodePort !== undefined && (firstNodePort < NODE_PORTS.first || firstNodePort + ids > NODE_PORTS.last);
  const stray = overrides.find(({ id }) => !mayHaveBroker(spec, id));
  return [
    ...slip(
      `${field}.host`,
      host,
      isShared && 'all brokers would advertise the same address, though each has its own load balancer. Put {id} in it',
    ),
    ...slip(
      `${field}.firstNodePort`,
      firstNodePort,
      isOutside &&
        `it and the ${ids} ports after it must be node ports, which by default go from ${NODE_PORTS.first} to ${NODE_PORTS.last}`,
    ),
    ...slip(`${field}.brokers`, stray, stray !== undefined && `there is no broker ${stray.id}, so that has no effect`),
  ];
}

function slip(field: string, value: unknown, remedy: string | false): Problem[] {
  return remedy ? [{ field, value, remedy }] : [];
}
