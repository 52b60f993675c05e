import { CLUSTER } from '../metadata/acls.ts';
import type { BrokerState } from '../metadata/entities/brokers.ts';
import type { PartitionState } from '../metadata/entities/topics.ts';
import { type ClusterImage, isActive } from '../metadata/image.ts';
import type { Call } from './handler.ts';

// The cluster as a client of one listener may see it.

export interface Endpoint {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** None for a client that may not describe the cluster. */
export function clusterOperations({ rights }: Call): number {
  return rights.may('Describe', 'Cluster', CLUSTER) ? rights.operationsOn('Cluster', CLUSTER) : 0;
}

export function endpointOf(broker: BrokerState, listenerName: string): Endpoint | undefined {
  const address = broker.listeners[listenerName];
  return address && { nodeId: broker.id, host: address.host, port: address.port, rack: broker.zone };
}

/** The brokers that are not fenced and have the listener, by id. */
export function liveEndpoints(image: ClusterImage, listenerName: string): Map<number, Endpoint> {
  const endpoints = new Map<number, Endpoint>();
  for (const broker of image.brokers.values()) {
    const endpoint = broker.fenced ? undefined : endpointOf(broker, listenerName);
    if (endpoint !== undefined) endpoints.set(broker.id, endpoint);
  }
  return endpoints;
}

/** Clients send admin requests to this broker. Any would forward them, so it need only be one that they can reach. */
export function advertisedControllerId({ context }: Call, live: ReadonlyMap<number, Endpoint>): number {
  const { image, config } = context;
  const candidates = [image.controllerId, config['node.id'], ...live.keys()].filter((id) => live.has(id));
  return candidates.find((id) => isActive(image.brokers.get(id))) ?? candidates[0] ?? -1;
}

export function offlineReplicas(state: PartitionState, live: ReadonlyMap<number, Endpoint>): number[] {
  return state.replicas.filter((id) => !live.has(id) || state.offline.includes(id));
}

/** Collects the new leaders that one response names, so that clients can retry without asking for metadata (KIP-951). */
export class LeaderHints {
  readonly endpoints: Endpoint[] = [];
  readonly #call: Call;

  constructor(call: Call) {
    this.#call = call;
  }

  leaderOf(topicId: string, partition: number): { leaderId: number; leaderEpoch: number } | undefined {
    const { image } = this.#call.context;
    const state = image.topics.get(topicId)?.partitions[partition];
    const leader = state && image.brokers.get(state.leader);
    const endpoint = leader && endpointOf(leader, this.#call.listenerName);
    if (state === undefined || endpoint === undefined) return undefined;
    if (!this.endpoints.some(({ nodeId }) => nodeId === state.leader)) this.endpoints.push(endpoint);
    return { leaderId: state.leader, leaderEpoch: state.leaderEpoch };
  }
}
