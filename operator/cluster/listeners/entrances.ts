// An exposed listener has an entrance to bootstrap by, and one for each broker. This is what the spec says of each.
import { type ExposedListener, GATEWAY_PORT } from '../../../crds/listeners.ts';

export interface BrokerName {
  readonly id: number;
  readonly pod: string;
}

export interface Entrance {
  /** Of its Service, and of its route. */
  readonly name: string;
  /** Undefined for the one that leads to any broker. */
  readonly broker?: BrokerName;
  /** What clients dial. Undefined where Kubernetes chooses. */
  readonly host: string | undefined;
  readonly port: number | undefined;
  readonly nodePort: number | undefined;
  readonly annotations: Readonly<Record<string, string>>;
}

export function entrancesOf(
  cluster: string,
  { name, port: ownPort, expose }: ExposedListener,
  brokers: readonly BrokerName[],
): { bootstrap: Entrance; brokers: (Entrance & { broker: BrokerName })[] } {
  const { type, host, firstNodePort, annotations, brokerAnnotations = {} } = expose;
  const port = expose.port ?? { NodePort: undefined, LoadBalancer: ownPort, Gateway: GATEWAY_PORT }[type];
  const bootstrap = {
    name: `${cluster}-${name}`,
    host: expose.bootstrapHost ?? (type === 'Gateway' ? host?.replaceAll('{id}', 'bootstrap') : undefined),
    port,
    nodePort: firstNodePort,
    annotations: { ...annotations, ...expose.bootstrapAnnotations },
  };
  const ofBroker = (broker: BrokerName): Entrance & { broker: BrokerName } => {
    const own = expose.brokers?.find(({ id }) => id === broker.id);
    const filled = (template: string): string => template.replaceAll('{id}', String(broker.id));
    const templated = Object.entries(brokerAnnotations).map(([key, value]) => [key, filled(value)]);
    return {
      name: `${bootstrap.name}-${broker.id}`,
      broker,
      host: own?.host ?? (host && filled(host)),
      port: own?.port ?? port,
      nodePort: own?.nodePort ?? (firstNodePort && firstNodePort + 1 + broker.id),
      annotations: { ...annotations, ...Object.fromEntries(templated), ...own?.annotations },
    };
  };
  return { bootstrap, brokers: brokers.map(ofBroker) };
}
