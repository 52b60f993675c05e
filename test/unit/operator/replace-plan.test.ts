import { expect, test } from 'vitest';
import { nodesWithAccess } from '../../../operator/cluster/node-reach.ts';
import { advanceReplacement } from '../../../operator/cluster/replace.ts';
import { planReplacement } from '../../../operator/cluster/replace-plan.ts';
import { MAP } from './desired.ts';
import { broker } from './fixtures.ts';

const NOW_MS = Date.parse('2030-01-01T12:00:00Z');
const IDS = [0, 1, 2, 3, 4];
const OVERDUE = { forMs: 1_800_000, dueInMs: 0, overdue: true, moving: 0, discard: { allowed: true } };

const minutesAgo = (minutes: number) => new Date(NOW_MS - minutes * 60_000).toISOString();

function node(id: number, status = 'True', minutes = 30, zone = `z${id}`) {
  const conditions = [{ type: 'Ready', status, lastTransitionTime: minutesAgo(minutes) }];
  return { metadata: { name: `n${id}`, labels: { host: `n${id}`, zone } }, status: { conditions } };
}

function volumeOn(id: number, term: object | undefined) {
  return { metadata: { name: `v${id}` }, spec: { nodeAffinity: term && { required: { nodeSelectorTerms: [term] } } } };
}

const labelled = (key: string, value: string, operator = 'In') => ({
  matchExpressions: [{ key, operator, values: [value] }],
});

/** Five brokers with local volumes, of which these have been lost with their nodes for half an hour. */
function losing(...lost: number[]) {
  const state = {
    map: MAP,
    brokers: IDS.map((id) => broker(id, lost.includes(id) ? { state: 'fenced', outOfSync: 6, down: OVERDUE } : {})),
    pods: IDS.map((id) => ({
      metadata: { name: `events-${id}`, creationTimestamp: minutesAgo(600) },
      spec: { nodeName: `n${id}` },
    })),
    claims: IDS.map((id) => ({ metadata: { name: `data-events-${id}` }, spec: { volumeName: `v${id}` } })),
    nodes: IDS.map((id) => node(id, lost.includes(id) ? 'Unknown' : 'True')),
    volumes: IDS.map((id) => volumeOn(id, labelled('host', `n${id}`))),
    nowMs: NOW_MS,
  };
  const unschedule = (id: number, minutes = 6) => {
    state.pods[id] = { metadata: { name: `events-${id}`, creationTimestamp: minutesAgo(minutes) }, spec: {} };
  };
  const next = () => {
    const { step, pod, message } = planReplacement(state);
    return step === 'wait' ? message : [step, pod?.metadata.name].join(' ').trim();
  };
  return { state, unschedule, next };
}

test('the Pod is released, and its claim replaced once the next Pod has found no node for a while', () => {
  const { state, unschedule, next } = losing(2);
  expect(next()).toBe('releasePod events-2');
  unschedule(2, 1);
  expect(next()).toMatch(/v2 of events-2 is on no node that can be reached. It is replaced once that has lasted 5m/);
  unschedule(2);
  expect(planReplacement(state)).toMatchObject({ step: 'replaceClaim', claim: state.claims[2] });
  state.claims[2].metadata.deletionTimestamp = minutesAgo(0);
  expect(next()).toBe('recreatePod events-2');
  state.claims[2] = { metadata: { name: 'data-events-2' }, spec: {} };
  expect(next()).toBe('none');
});

test('a node that is gone counts as lost', () => {
  const { state, unschedule, next } = losing(2);
  state.nodes.splice(2, 1);
  expect(next()).toBe('releasePod events-2');
  unschedule(2);
  expect(next()).toBe('replaceClaim events-2');
});

test.each(['True', 'False'])('nothing is deleted on a node that reports Ready=%s, as after a drain', (status) => {
  const { state, unschedule, next } = losing(2);
  state.nodes[2] = node(2, status);
  expect(next()).toBe('none');
  unschedule(2);
  expect(next()).toBe('none');
});

test('a node that has only just fallen silent is waited for, however long its broker has been down', () => {
  const { state, unschedule, next } = losing(2);
  state.nodes[2] = node(2, 'Unknown', 1);
  expect(next()).toMatch(/once that has lasted/);
  unschedule(2, 60);
  expect(next()).toMatch(/once that has lasted/);
});

test('a volume that another node can mount is kept', () => {
  const { state, unschedule, next } = losing(2);
  unschedule(2);
  state.volumes[2] = volumeOn(2, undefined);
  expect(next()).toBe('none');
  state.volumes[2] = volumeOn(2, labelled('zone', 'z2'));
  state.nodes.push(node(9, 'True', 1, 'z2'));
  expect(next()).toBe('none');
  state.volumes = [];
  state.nodes.pop();
  expect(next()).toBe('none');
});

test.each(['topology.kubernetes.io/zone', 'topology.ebs.csi.aws.com/zone', 'csi.hetzner.cloud/location'])(
  'a volume that is tied to a %s outlasts the loss of every node there',
  (key) => {
    const { state, unschedule, next } = losing(2);
    state.nodes[2].metadata.labels[key] = 'z2';
    state.volumes[2] = volumeOn(2, labelled(key, 'z2'));
    expect(next()).toBe('releasePod events-2');
    unschedule(2, 600);
    expect(next()).toMatch(/It is not replaced: The volume is not local to a node/);
    state.nodes.splice(2, 1);
    expect(next()).toMatch(/It is not replaced: The volume is not local to a node/);
  },
);

test.each([
  labelled('kubernetes.io/hostname', 'gone'),
  labelled('topology.topolvm.io/node', 'gone'),
  labelled('openebs.io/nodeid', 'gone'),
  { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['gone'] }] },
])('a volume with the affinity %j is local', (term) => {
  const { state, unschedule, next } = losing(2);
  unschedule(2);
  state.volumes[2] = volumeOn(2, term);
  expect(next()).toBe('replaceClaim events-2');
});

test('a node that was drained and switched off keeps its volume until it is deleted, and holds up no other', () => {
  const { state, unschedule, next } = losing(2);
  state.nodes[2].spec = { unschedulable: true };
  unschedule(2, 600);
  expect(next()).toMatch(/It is not replaced: The node n2 is cordoned/);
  state.nodes.splice(2, 1);
  expect(next()).toBe('replaceClaim events-2');

  const two = losing(1, 3);
  two.state.nodes[1].spec = { unschedulable: true };
  two.unschedule(1);
  expect(two.next()).toBe('releasePod events-3');
});

test("a copy of a claim that has kept its labels is not taken for the broker's", () => {
  const { state, unschedule, next } = losing(2);
  unschedule(2);
  state.volumes[2] = volumeOn(2, undefined);
  state.volumes.push(volumeOn(9, labelled('host', 'n2')));
  state.claims.unshift({ metadata: { name: 'backup-data-events-2' }, spec: { volumeName: 'v9' } });
  expect(next()).toBe('none');
});

test("a Pod is not deleted over and over because its claim was made by hand, without the cluster's labels", async () => {
  const { state, unschedule } = losing(2);
  unschedule(2);
  const cluster = { metadata: { name: 'events', namespace: 'kafka', uid: 'u', generation: 1 } };
  const withLabels = state.claims.toSpliced(2, 1);
  const all = { Pod: state.pods, PersistentVolumeClaim: state.claims, Node: state.nodes };
  const api = {
    get: async () => cluster,
    getGlobal: async () => volumeOn(2, undefined),
    list: async (kind, _, selector) => ({
      items: kind === 'PersistentVolumeClaim' && selector ? withLabels : all[kind],
    }),
    deleteUnchanged: async (kind) => expect.unreachable(`a ${kind} is deleted`),
  };
  const admins = { call: (_, use) => use({ changeLayout: async () => {}, brokers: () => state.brokers }) };
  const caches = {
    brokerMapOf: () => MAP,
    podsOf: () => state.pods,
    claimsOf: () => withLabels,
    nodes: { list: () => state.nodes },
  };
  const view = { serving: true, brokers: state.brokers };
  expect(await advanceReplacement({ api, admins, caches }, cluster, view)).toBeUndefined();
});

test("nothing is deleted without the controller's word", () => {
  const { state, unschedule, next } = losing(2);
  state.brokers[2].down = { ...OVERDUE, discard: { allowed: false, reason: 'A copy is needed.' } };
  expect(next()).toBe('events-2 is on the node n2, which is unreachable. It is not replaced: A copy is needed.');
  unschedule(2);
  expect(next()).toMatch(/A copy is needed/);
  for (const down of [{ ...OVERDUE, overdue: false }, undefined]) {
    state.brokers[2].down = down;
    expect(next()).toBe('none');
  }
});

test.each([undefined, 60_000])('a setting that was just turned off or raised counts at once: due in %s', (dueInMs) => {
  const { state, unschedule, next } = losing(2);
  unschedule(2);
  state.brokers[2].down = { ...OVERDUE, dueInMs };
  expect(next()).toBe('none');
});

test('a Pod that alone keeps its deleted claim from going is left alone', () => {
  const { state, next } = losing(2);
  state.nodes[2] = node(2);
  state.claims[2].metadata.deletionTimestamp = minutesAgo(600);
  expect(next()).toBe('none');
});

test('the second broker waits until the first is back and in sync', () => {
  const { state, unschedule, next } = losing(1, 3);
  expect(next()).toBe('releasePod events-1');
  unschedule(1, 1);
  expect(next()).toMatch(/^The volume v1 /);
  state.claims[1].spec = {};
  expect(next()).toMatch(/^events-3 .* waits for events-1\.$/);
  state.brokers[1] = broker(1, { outOfSync: 1 });
  expect(next()).toMatch(/waits for events-1\.$/);
  state.brokers[1] = broker(1);
  expect(next()).toBe('releasePod events-3');
});

test('a broker that is down for a reason of its own is waited for only until it is overdue', () => {
  const { state, unschedule, next } = losing(1, 3);
  state.nodes[1] = node(1);
  unschedule(3);
  expect(next()).toBe('replaceClaim events-3');
  state.brokers[3].down = { ...OVERDUE, discard: { allowed: false, reason: 'A copy is needed.' } };
  expect(next()).toMatch(/A copy is needed/);
  state.brokers[3].down = OVERDUE;
  state.brokers[1].down = { ...OVERDUE, overdue: false };
  expect(next()).toMatch(/waits for events-1\.$/);
});

test('a broker whose claim was replaced is waited for until it has a volume and has had time to start', () => {
  const { state, unschedule, next } = losing(1, 3);
  unschedule(1, 600);
  state.claims[1].spec = {};
  expect(next()).toMatch(/waits for events-1\.$/);
  state.brokers[1].replicas = 0;
  expect(next()).toBe('releasePod events-3');
  state.brokers[1].replicas = 6;
  state.claims[1].spec = { volumeName: 'new' };
  unschedule(1, 1);
  expect(next()).toMatch(/waits for events-1\.$/);
});

test.each(['going', 'gone'])('the next operator deletes the Pod if the last died with the claim %s', (claim) => {
  const { state, unschedule, next } = losing(1, 3);
  unschedule(1);
  if (claim === 'gone') state.claims.splice(1, 1);
  else state.claims[1].metadata.deletionTimestamp = minutesAgo(0);
  expect(next()).toBe('recreatePod events-1');
});

test.each([
  [labelled('host', 'n0', 'NotIn'), ['n1']],
  [labelled('zone', '', 'Exists'), ['n0', 'n1']],
  [labelled('zone', '', 'DoesNotExist'), []],
  [labelled('size', '1', 'Gt'), ['n0', 'n1']],
  [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['n1'] }] }, ['n1']],
])('the affinity %j admits %j', (term, admitted) => {
  expect(nodesWithAccess(volumeOn(0, term), [node(0), node(1)])?.map(({ metadata }) => metadata.name)).toEqual(
    admitted,
  );
});
