import type { V1Pod } from '@kubernetes/client-node';
import { expect, test } from 'vitest';
import type { ClusterInfo } from '../../../broker/admin/contract.ts';
import { type ClusterHealth, clusterReport } from '../../../operator/cluster/health.ts';
import { REVISION_ANNOTATION } from '../../../operator/cluster/plan.ts';
import { changedStatus, notReady, type Report } from '../../../operator/kube/status.ts';

const PLAN = { brokers: 2, revision: 'r2', refused: [] };
const PARTITIONS = {
  underReplicated: 0,
  atMinIsr: 0,
  underMinIsr: 0,
  offline: 0,
  nonPreferredLeader: 0,
  reassigning: 0,
};
const INFO: ClusterInfo = {
  clusterId: 'id',
  controllerId: 1,
  controllerEpoch: 1,
  metadataVersion: 1,
  servedBy: { id: 0, registered: true, ready: true },
  brokers: { total: 2, active: 2 },
  topics: 1,
  partitions: { ...PARTITIONS, total: 6 },
};

function pod(
  id: number,
  status: V1Pod['status'] = { conditions: [{ type: 'Ready', status: 'True' }] },
  revision = 'r2',
) {
  return { metadata: { name: `events-${id}`, annotations: { [REVISION_ANNOTATION]: revision } }, status };
}

function report(change: Partial<ClusterHealth>) {
  return clusterReport({ name: 'events', bootstrap: 'b', plan: PLAN, pods: [pod(0), pod(1)], info: INFO, ...change });
}

test('a Cluster is Ready even while replicas catch up, and counts them', () => {
  expect(report({ info: { ...INFO, partitions: { ...INFO.partitions, underReplicated: 2 } } })).toMatchObject({
    conditions: { Ready: { holds: true }, UpToDate: { holds: true } },
    fields: { readyBrokers: 2, controller: 'events-1', clusterId: 'id', underReplicatedPartitions: 2 },
  });
});

const UNSCHEDULED = { conditions: [{ type: 'PodScheduled', status: 'False', message: 'no volume' }] };
const UNREGISTERED = { ...INFO, servedBy: { id: 0, registered: false, ready: false, reason: 'no controller' } };

test.each<[string, string, Partial<ClusterHealth>]>([
  ['BrokersNotReady', 'events-1 (not created)', { pods: [pod(0)] }],
  ['BrokersNotReady', 'events-1 (not scheduled: no volume)', { pods: [pod(0), pod(1, UNSCHEDULED)] }],
  ['BrokersNotReady', 'events-0 says: no controller', { pods: [pod(0, {})], info: UNREGISTERED }],
  ['BrokersNotReady', 'events-4 (not created) and 995 more', { pods: [], plan: { ...PLAN, brokers: 1000 } }],
  ['BrokersNotReady', 'hears 1 of 2', { info: { ...INFO, brokers: { total: 2, active: 1 } } }],
  ['Unreachable', 'timed out', { info: new Error('timed out') }],
  ['PartitionsOffline', 'leader: 3', { info: { ...INFO, partitions: { ...INFO.partitions, offline: 3 } } }],
])('%s says "%s"', (reason, text, change) => {
  expect(report(change).conditions.Ready).toEqual({ holds: false, reason, message: expect.stringContaining(text) });
});

test('figures from a broker that is not registered are not reported', () => {
  expect(report({ info: UNREGISTERED }).fields).toEqual({ bootstrap: 'b', readyBrokers: 2 });
});

test('Pods of an older spec are named, and leave the Cluster Ready', () => {
  expect(report({ pods: [pod(0), pod(1, undefined, 'r1')] }).conditions).toMatchObject({
    Ready: { holds: true },
    UpToDate: { holds: false, message: expect.stringContaining('runs in events-1.') },
  });
});

test('a status is written only if it differs, and a condition keeps its date until it flips', () => {
  const write = (status: object | undefined, generation: number, next: Report, year: number): object | undefined =>
    changedStatus({ metadata: { name: 'a', namespace: 'b', uid: 'c', generation }, status }, next, new Date(`${year}`));
  const waiting = { conditions: { Ready: notReady('Waiting', 'one') }, fields: { controller: undefined } };
  const first = write(undefined, 1, waiting, 2001);
  expect(write(first, 1, waiting, 2002)).toBeUndefined();
  expect(write(first, 2, { conditions: { Ready: notReady('Waiting', 'two') } }, 2002)).toMatchObject({
    observedGeneration: 2,
    conditions: [{ message: 'two', observedGeneration: 2, lastTransitionTime: '2001-01-01T00:00:00Z' }],
  });
  expect(write(first, 1, report({}), 2002)).toMatchObject({
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: '2002-01-01T00:00:00Z' }, { type: 'UpToDate' }],
  });
});
