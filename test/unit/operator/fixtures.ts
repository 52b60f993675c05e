import type { V1Pod } from '@kubernetes/client-node';
import type { BrokerInfo, ClusterInfo, LayoutInfo } from '../../../admin-api/contract.ts';
import type { Stored } from '../../../kube/objects.ts';
import { POD_MARKS } from '../../../operator/cluster/pod-state.ts';
import type { NotServing, Serving } from '../../../operator/cluster/view.ts';

export const POD_STATES = {
  ready: { phase: 'Running', started: true, ready: true },
  unready: { phase: 'Running', started: true, ready: false },
  crashed: { phase: 'Running', started: false, ready: false },
  pending: { phase: 'Pending', started: false, ready: false },
  terminating: { phase: 'Running', started: true, ready: true },
};

export function pod(id: number, state: keyof typeof POD_STATES = 'ready', revision = 'new'): Stored<V1Pod> {
  const { phase, started, ready } = POD_STATES[state];
  const annotations = { [POD_MARKS.revision]: revision, [POD_MARKS.brokers]: '3' };
  const deletionTimestamp = state === 'terminating' ? 'now' : undefined;
  return {
    metadata: { name: `events-${id}`, annotations, deletionTimestamp },
    spec: { nodeName: 'n1' },
    status: {
      phase,
      podIP: `10.0.0.${id}`,
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: [{ name: 'broker', started }],
    },
  };
}

export function broker(id: number, change: Partial<BrokerInfo> = {}): BrokerInfo {
  const counts = { replicas: 6, leaders: 2, outOfSync: 0, dueToLead: 0 };
  const peerAddress = { host: `10.0.0.${id}`, port: 9091 };
  return { id, state: 'active', controller: false, peerAddress, listeners: {}, ...counts, ...change };
}

export function info(brokers: number, change: Partial<ClusterInfo> = {}): ClusterInfo {
  return {
    clusterId: brokers === 0 ? null : 'id',
    controllerId: 1,
    servedBy: { id: 0, registered: true, ready: true },
    brokers: { total: brokers, active: brokers, highestId: brokers === 0 ? null : brokers - 1 },
    partitions: { total: 6, underReplicated: 0, offline: 0 },
    ...change,
  };
}

export function serving(cluster: ClusterInfo, layout: Partial<LayoutInfo> = {}): Serving {
  const settled = { demoted: [], balancing: false, leaving: [], reassigning: 0, waitingForBrokers: [] };
  const whole = { brokers: cluster.brokers.total, ...settled, ...layout };
  return { serving: true, info: cluster, layout: whole, brokers: [], config: {} };
}

export function notServing(...answers: (ClusterInfo | undefined)[]): NotServing {
  return { serving: false, error: 'timed out', answers };
}

/** By default the sidecar is not ready. The kubelet lists containers by name, so it comes before the broker. */
export function withSidecar(alone: Stored<V1Pod>, change: object = {}, phase = 'Running'): Stored<V1Pod> {
  const sidecar = { name: 'a', ready: false, restartCount: 0, ...change };
  const ready = alone.status.conditions[0].status === 'True';
  const own = { ...alone.status.containerStatuses[0], ready, state: { running: {} } };
  const conditions = [{ type: 'Ready', status: ready && sidecar.ready ? 'True' : 'False' }];
  return { ...alone, status: { ...alone.status, phase, conditions, containerStatuses: [sidecar, own] } };
}
