// Every status here is written by the operator's own code.
import { expect, test } from 'vitest';
import { KINDS, structuralSchema } from '../../../crds/definitions.ts';
import { degradedCondition, readiness } from '../../../operator/cluster/health.ts';
import { changedStatus, notReady, PAUSED, underway, type Verdict } from '../../../operator/runtime/status.ts';
import { MAP } from '../../unit/operator/desired.ts';
import { info, notServing, pod, serving } from '../../unit/operator/fixtures.ts';
import { Reconciling } from '../../unit/operator/reconciling.ts';
import { judge } from './judge.ts';

/** Argo CD's verdict, Flux's without the expressions, and Flux's with them. */
const READY = ['Healthy', 'Current', 'Current'];
const WAITING = ['Progressing', 'InProgress', 'InProgress'];
const FAILED = ['Degraded', 'Failed', 'Failed'];
const SUSPENDED = ['Suspended', 'InProgress', 'Current'];
const REFUSING_WRITES = ['Degraded', 'Current', 'InProgress'];
const DOWN = ['Degraded', 'InProgress', 'InProgress'];

const BLANK = { apiVersion: 'tidemark.dev/v1', metadata: { name: 'events', generation: 1 } };
const SHORT = { total: 6, underReplicated: 6, underMinIsr: 2, offline: 0 };

async function resource(kind: 'Topic' | 'User', spec: object = {}, health: object = {}) {
  const world = new Reconciling('events');
  world.cluster().health = health;
  world.apply(kind, 'orders', spec);
  const object = await world.settle(kind, 'orders');
  return { ...object, metadata: { ...object.metadata, resourceVersion: '1' } };
}

function cluster({ view = serving(info(1)), pods = [pod(0)], step = undefined as Verdict | undefined, last = {} }) {
  const Ready = step === PAUSED ? step : readiness({ map: MAP, needed: [0], pods, view }, [step]);
  const report = { conditions: { Ready, ...degradedCondition(view, last) } };
  return { ...BLANK, kind: 'Cluster', status: changedStatus(BLANK, report, new Date()) };
}

function later(object, minutes: number) {
  const [{ reason, message }] = object.status.conditions;
  const now = new Date(Date.now() + minutes * 60_000);
  return { ...object, status: changedStatus(object, { conditions: { Ready: notReady(reason, message) } }, now) };
}

const withMetadata = (object, change: object) => ({ ...object, metadata: { ...object.metadata, ...change } });

async function verdictsOn(object) {
  const { argo, kstatus, flux } = await judge(await object);
  return [argo, kstatus, flux];
}

test.each([
  ['a running Cluster', () => cluster({}), READY],
  ['a Cluster that starts', () => cluster({ view: notServing(), pods: [] }), WAITING],
  ['a Cluster that rolls', () => cluster({ step: underway('Rolling', 'Restarting events-0.') }), WAITING],
  ['a Cluster that is refused', () => cluster({ step: notReady('Refused', 'Too few brokers.') }), FAILED],
  ['a paused Cluster', () => cluster({ step: PAUSED }), SUSPENDED],
  ['a Cluster below min ISR', () => cluster({ view: serving(info(1, { partitions: SHORT })) }), REFUSING_WRITES],
  ['a Cluster that is down', () => cluster({ view: notServing(), pods: [], last: { clusterId: 'id' } }), DOWN],
  ['a Topic in sync', () => resource('Topic'), READY],
  ['a Topic whose replicas catch up', () => resource('Topic', {}, { underReplicated: 6 }), READY],
  ['a Topic below min ISR', () => resource('Topic', {}, SHORT), REFUSING_WRITES],
  ['a Topic that is offline', () => resource('Topic', {}, { ...SHORT, offline: 1 }), DOWN],
  ['an invalid Topic', () => resource('Topic', { replicas: 4 }), FAILED],
  ['a paused Topic', () => resource('Topic', { paused: true }), SUSPENDED],
  ['a Topic just ahead of its Cluster', () => resource('Topic', { cluster: 'next' }), WAITING],
  ['a Topic whose Cluster never came', async () => later(await resource('Topic', { cluster: 'evnets' }), 2), FAILED],
  ['a green Topic that was edited', async () => withMetadata(await resource('Topic'), { generation: 2 }), WAITING],
  [
    'an invalid Topic that was corrected',
    async () => withMetadata(await resource('Topic', { replicas: 4 }), { generation: 2 }),
    WAITING,
  ],
  ['a User in sync', () => resource('User'), READY],
  ['a User without a login', () => resource('User', { listener: 'External' }), FAILED],
  ['a paused User', () => resource('User', { paused: true }), SUSPENDED],
])('%s', async (_, make, expected) => {
  expect(await verdictsOn(make())).toEqual(expected);
});

test.each(KINDS.filter(({ body }) => 'status' in body.shape))(
  'a $kind that no operator has seen',
  async (definition) => {
    const status = structuralSchema(definition).properties.status.default;
    expect(await verdictsOn({ ...BLANK, kind: definition.kind, status })).toEqual(WAITING);
  },
);

test('Argo CD shows the cause of a failure, and the warning of a healthy resource', async () => {
  expect((await judge(await resource('Topic', { replicas: 4 }))).message).toMatch(/^InvalidSpec: spec.replicas is 4/);
  expect(await judge(await resource('Topic', { config: { 'retention.ms': 7 } }))).toMatchObject({
    ...{ argo: 'Healthy', kstatus: 'Current', flux: 'Current' },
    message: expect.stringMatching(/^LikelyMistake: .*retention.ms/),
  });
});
