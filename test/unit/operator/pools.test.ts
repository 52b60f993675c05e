import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { refusedChanges } from '../../../apply/admission/changes.ts';
import { clusterSchema } from '../../../crds/cluster.ts';
import { check, describeProblems } from '../../../crds/problems.ts';
import { BrokerMap, POOL_IDS_ANNOTATION, poolLabels } from '../../../kube/broker-map.ts';
import { labelsOf } from '../../../kube/names.ts';
import { declaredIds, wantedMembers, withEveryPool } from '../../../kube/pool-ids.ts';
import { planCluster } from '../../../operator/cluster/plan.ts';
import { budgetSpec } from '../../../operator/cluster/pools/budget.ts';
import { CLUSTER_ID_MARK, markClaims } from '../../../operator/cluster/pools/claim-marks.ts';
import { overlapOf } from '../../../operator/cluster/pools/inventory.ts';
import { podsInTheWay } from '../../../operator/cluster/pools/make-room.ts';
import { planMembers } from '../../../operator/cluster/pools/members.ts';
import { membersMeanwhile, postponedIds } from '../../../operator/cluster/pools/postpone.ts';
import { runningPools } from '../../../operator/cluster/pools/shapes.ts';
import { planSize } from '../../../operator/cluster/pools/shrink.ts';
import { takenName } from '../../../operator/cluster/pools/take-inventory.ts';
import { classVerdict, misclassedClaims, unusedVerdict } from '../../../operator/cluster/pools/volumes.ts';
import { PROVISIONED } from '../../../operator/ownership/restore.ts';
import { broker, info, notServing, serving } from './fixtures.ts';

const OWNER = { namespace: 'shop', name: 'events', uid: 'uid' };
const MAP = new BrokerMap('events', [['fast', 100]]);
const pool = (name: string, brokers = 3, more: object = {}) => ({ name, brokers, ...more });
const specOf = (change: object) => clusterSchema.shape.spec.parse({ brokers: 3, storage: { size: '1Gi' }, ...change });
const noting = (ids?: string) => ({ metadata: { ...OWNER, annotations: { [POOL_IDS_ANNOTATION]: ids } } });
const part = (name: string, of = 'default', more: object = {}) => ({
  metadata: { name, labels: poolLabels(of) },
  ...more,
});
const claimOf = (id: number, spec: object = { volumeName: 'pv', storageClassName: 'local' }, map = MAP) =>
  part(map.place(id).claim, map.place(id).pool, { spec });
const setOf = (of: string, replicas: number, map = MAP) =>
  part('', of, { spec: { replicas, ordinals: { start: map.firstIds.get(of) } } });

describe('ids', () => {
  const numbered = (noted: string | undefined, pools: object[], objects = {}, brokers = 3) =>
    withEveryPool(noting(noted), { brokers, pools }, objects).annotation;

  test.each([
    ['new pools count up', undefined, ['a', 'b'], {}, 'a=100,b=200'],
    ['their order counts for nothing', 'a=100,b=200', ['b', 'a'], {}, 'a=100,b=200'],
    ['a pool that is gone keeps its range', 'a=100', ['b'], {}, 'a=100,b=200'],
    ['a claim alone tells', undefined, ['a', 'b'], { claims: [part('data-events-b-102', 'b')] }, 'b=100,a=200'],
    ['so does one of a removed pool', undefined, ['a'], { claims: [part('data-events-b-100', 'b')] }, 'b=100,a=200'],
    ['a claim knows better', 'a=100,b=200', ['a', 'b'], { claims: [part('data-events-b-100', 'b')] }, 'b=100,a=200'],
    ['a copy of a claim does not', 'a=100', ['a'], { claims: [part('copy-of-a-300', 'a')] }, 'a=100'],
    ['an annotation that was mangled', 'a=7,default=100,,b', ['a'], {}, 'a=100'],
  ])('%s', (_, noted, names, objects, expected) => {
    expect(
      numbered(
        noted,
        names.map((name) => pool(name)),
        objects,
      ),
    ).toBe(expected);
  });

  test('a large default pool and the others keep out of each other', () => {
    expect(numbered(undefined, [pool('a')], {}, 150)).toBe('a=200');
    expect(numbered(undefined, [pool('a')], { statefulSets: [setOf('default', 150)] }, 0)).toBe('a=200');
    for (const objects of [{ statefulSets: [setOf('default', 150)] }, { claims: [part('data-events-120')] }])
      expect(numbered('a=100', [pool('a')], objects, 0)).toBe('a=200');
    expect(overlapOf(MAP, specOf({ brokers: 100 }))).toBeUndefined();
    expect(overlapOf(MAP, specOf({ brokers: 101 }))?.remedy).toMatch(/from 100 belong to the pool fast/);
  });

  test("a name that another Cluster's objects have is refused, whichever came first", () => {
    const theirs = (name: string, cluster: string) => [{ metadata: { name, labels: labelsOf(cluster) } }];
    const spec = specOf({ pools: [pool('fast')] });
    expect(takenName(MAP, spec, theirs('events-fast', 'events'))).toBeUndefined();
    expect(takenName(MAP, spec, theirs('events-fast', 'events-fast'))).toMatch(/Give the pool fast another name/);
    expect(takenName(MAP, spec, theirs('data-events-fast-101', 'other'))).toMatch(/^The claim /);
    expect(takenName(new BrokerMap('events-fast'), specOf({}), theirs('events-fast', 'events'))).toMatch(
      /this Cluster/,
    );
  });
});

test.each([
  ['events', { brokers: 0 }, /^spec.brokers is 0: a Cluster needs 1 to 1000/],
  ['events', { pools: [pool('a'), pool('a')] }, /another pool has that name/],
  ['events', { pools: [pool('default')] }, /use another name/],
  ['events', { pools: [pool('Fast_SSD')] }, /lower-case/],
  ['e'.repeat(40), { pools: [pool('a'.repeat(12))] }, /51 characters together/],
])('the Cluster %s cannot have %j', (name, change, message) => {
  const spec = { brokers: 3, storage: { size: '1Gi' }, ...change };
  const checked = check(clusterSchema, { apiVersion: 'tidemark.dev/v1', kind: 'Cluster', metadata: { name }, spec });
  expect(describeProblems(checked.problems)).toMatch(message);
});

/** The controller's view, from the replicas that each registered broker holds. */
function viewOf(members: number[], held: ReadonlyMap<number, number>) {
  const ids = [...held.keys()].sort((a, b) => a - b);
  const brokers = ids.map((id) => broker(id, { replicas: held.get(id), leaving: !members.includes(id) }));
  const leaving = brokers
    .filter((each) => each.leaving)
    .map(({ id, replicas }) => ({ id, replicas, drained: replicas === 0 }));
  const cluster = info(3, {
    format: 1,
    brokers: { total: ids.length, active: ids.length, highestId: ids.at(-1), ids },
  });
  return { ...serving(cluster, { brokers: members.length, members, leaving }), brokers };
}
const holding = (...ids: number[]) => new Map(ids.map((id) => [id, 6]));

test('whatever is edited when, no Pod or claim goes with a replica, and the cluster ends as its spec says', () => {
  const edit = fc.record({
    brokers: fc.nat(4),
    pools: fc.uniqueArray(fc.record({ name: fc.constantFrom('a', 'b', 'c'), brokers: fc.nat(3) }), {
      selector: ({ name }) => name,
    }),
    drainedBrokers: fc.subarray([0, 1, 101, 200]),
  });
  const event = fc.oneof(edit, fc.constantFrom('look', 'look', 'look', 'blind', 'killed', 'move', 'restore'));
  const property = fc.property(fc.array(event, { maxLength: 30, size: 'max' }), (events) => {
    let spec = specOf({ deletionPolicy: 'Delete' });
    let [members, running, claims] = [
      [0, 1, 2],
      [0, 1, 2],
      [0, 1, 2],
    ];
    let map = new BrokerMap('events');
    let noted: string | undefined;
    const held = holding(0, 1, 2);
    const look = (isBlind: boolean, isKilled = false) => {
      const inPool = (name: string) => running.filter((id) => map.place(id).pool === name).length;
      const objects = {
        statefulSets: ['default', ...map.firstIds.keys()].filter(inPool).map((name) => setOf(name, inPool(name), map)),
        pods: [],
        claims: claims.map((id) => claimOf(id, {}, map)),
      };
      const names = claims.map((id) => map.pod(id));
      map = withEveryPool(noting(noted), spec, objects);
      noted = map.annotation;
      expect(claims.map((id) => map.pod(id))).toEqual(names);
      const next = planMembers(wantedMembers(map, spec), viewOf(members, held), []);
      if (next.step === 'tell' && !isBlind) members = wantedMembers(map, spec);
      if (isKilled) return;
      const cluster = { metadata: OWNER, spec, status: { clusterId: 'id' } };
      const size = planSize(cluster, { map, ...objects }, isBlind ? notServing(undefined) : viewOf(members, held));
      running = size.brokers.map(({ id }) => id);
      const deleted = size.surplusClaims.map((claim) => map.placeOf(claim)?.id);
      claims = [...new Set([...claims.filter((id) => !deleted.includes(id)), ...running])];
      for (const [id, replicas] of held)
        if (replicas > 0) expect([running, claims]).toEqual(Array(2).fill(expect.arrayContaining([id])));
    };
    const move = () => {
      for (const id of running) held.set(id, held.get(id) ?? 0);
      for (const id of held.keys()) if (!running.includes(id) && !members.includes(id)) held.delete(id);
      const receivers = members.filter((id) => running.includes(id));
      const donor = [...held.keys()].find((id) => !members.includes(id) && held.get(id));
      for (const id of receivers) held.set(id, 6);
      if (donor !== undefined && receivers.length > 0) held.set(donor, 0);
    };
    for (const each of events) {
      if (each === 'move') move();
      else if (each === 'restore') noted = undefined;
      else if (typeof each === 'string') look(each === 'blind', each === 'killed');
      else spec = { ...spec, ...each };
    }
    for (let round = 0; round < 20; round++) {
      look(false);
      move();
    }
    if (wantedMembers(map, spec).length === 0) return;
    const declared = declaredIds(map, spec);
    expect([members, running, claims.sort((a, b) => a - b)]).toEqual([wantedMembers(map, spec), declared, declared]);
  });
  fc.assert(property, { numRuns: 100, seed: 1 });
});

describe('which brokers run', () => {
  const idsOf = (spec: object, objects: object, view: object, status: object = { clusterId: 'id' }) => {
    const cluster = { metadata: { ...OWNER, creationTimestamp: '2001-01-01' }, spec: specOf(spec), status };
    const inventory = { map: MAP, statefulSets: [], pods: [], claims: [], ...objects };
    const { brokers, idle, surplusClaims } = planSize(cluster, inventory, view);
    return { ids: brokers.map(({ id }) => id), idle, surplus: surplusClaims.map(({ metadata }) => metadata.name) };
  };

  test('a Cluster that is applied over the claims of a pool which it does not list starts that pool too', () => {
    expect(idsOf({ brokers: 1 }, { claims: [claimOf(101)] }, notServing(), {}).ids).toEqual([0, 100, 101]);
  });

  test('a claim that is restored after its Cluster starts its broker, or is kept from a cluster that has formed', async () => {
    const claims = [claimOf(0), claimOf(1)];
    const inventory = { map: MAP, claims };
    const patched = [];
    const api = {
      patch: async (_: string, claim, { metadata }) =>
        patched.push(Object.assign(claim.metadata, metadata, { creationTimestamp: '2002-01-01' })),
    };
    for (let look = 0; look < 2; look++) await markClaims(api, inventory, viewOf([0, 1], holding(0, 1)));
    expect(patched).toMatchObject(Array(2).fill({ annotations: { [CLUSTER_ID_MARK]: 'id' } }));

    const spec = { brokers: 0, pools: [pool('fast', 1)], deletionPolicy: 'Delete' };
    expect(idsOf(spec, { claims }, notServing(), {}).ids).toEqual([0, 1, 100]);
    const view = viewOf([100], holding(100));
    expect(idsOf(spec, { claims }, view).surplus).toHaveLength(2);
    expect(idsOf(spec, { claims }, { ...view, info: { ...view.info, clusterId: 'new' } }).surplus).toEqual([]);
    expect(unusedVerdict(inventory, [MAP.place(100)], 'id')).toBeUndefined();
    expect(unusedVerdict(inventory, [MAP.place(100)], 'new')?.message).toMatch(/data-events-1 are from a cluster with/);
  });

  test('in a restore, brokers that were being emptied get no new claims in the place of their own', () => {
    const idsAfter = (minutes: number, ...restored: number[]) => {
      const creationTimestamp = new Date(Date.now() - minutes * 60_000).toISOString();
      const metadata = { ...OWNER, creationTimestamp, annotations: { [PROVISIONED]: 'events' } };
      const cluster = { metadata, spec: specOf({ brokers: 0, pools: [pool('fast', 1)] }) };
      const inventory = { map: MAP, statefulSets: [], pods: [], claims: restored.map((id) => claimOf(id)) };
      return planSize(cluster, inventory, viewOf([100], holding(0, 1, 100))).brokers.map(({ id }) => id);
    };
    expect(idsAfter(0, 1, 100)).toEqual([100]);
    expect(idsAfter(0, 0, 1, 100)).toEqual([0, 1, 100]);
    expect(idsAfter(11, 100)).toEqual([0, 1, 100]);
  });

  test('a pool of which only the metadata knows does not blow up the default pool', () => {
    expect(idsOf({}, {}, viewOf([300], holding(300))).ids).toEqual([0, 1, 2]);
  });

  test("release 0.1.0's word, which knows only a size, neither starts nor removes a broker", () => {
    const view = serving(info(3, { brokers: { total: 3, active: 3, highestId: 102 } }), { brokers: 103 });
    const spec = { brokers: 0, pools: [pool('fast', 2)], deletionPolicy: 'Delete' };
    expect(idsOf(spec, { statefulSets: [setOf('fast', 3)], claims: [claimOf(1)] }, view)).toEqual({
      ids: [100, 101, 102],
      idle: [],
      surplus: [],
    });
    expect(planMembers([100, 101], view, [])).toMatchObject({
      step: 'refuse',
      remedy: expect.stringMatching(/0\.1\.0/),
    });
  });

  test("only a broker's own claim is ever deleted, and a drained broker keeps its", () => {
    const claims = [
      claimOf(1),
      claimOf(3),
      part('backup-4'),
      part('data-events-old-5'),
      part('data-events-fast-200', 'fast'),
    ];
    const spec = { drainedBrokers: [1], deletionPolicy: 'Delete' };
    expect(idsOf(spec, { claims }, viewOf([0, 2], holding(0, 2)))).toEqual({
      ids: [0, 1, 2],
      idle: [1],
      surplus: ['data-events-3'],
    });
  });

  test('a new broker that cannot be scheduled is withdrawn for as long as a roll lasts', () => {
    const status = (reason: string) => ({ clusterId: 'id', conditions: [{ type: 'UpToDate', reason }] });
    const unscheduled = { status: { conditions: [{ type: 'PodScheduled', status: 'False' }] } };
    const tried = {
      statefulSets: [setOf('default', 4)],
      pods: [part('events-3', 'default', unscheduled)],
      claims: [claimOf(3)],
    };
    const withdrawn = { statefulSets: [setOf('default', 3)], claims: [claimOf(3)] };
    const view = viewOf([0, 1, 2, 3], holding(0, 1, 2));
    const count = (objects: object, reason: string, seen = view) =>
      idsOf({ brokers: 4, deletionPolicy: 'Delete' }, objects, seen, status(reason)).ids.length;
    expect([
      count(tried, 'UpToDate'),
      count(tried, 'Rolling'),
      count(withdrawn, 'Rolling'),
      count(withdrawn, 'UpToDate'),
    ]).toEqual([4, 3, 3, 4]);
    expect(count({ ...withdrawn, claims: [] }, 'Rolling')).toBe(4);
    expect(count(tried, 'Rolling', viewOf([0, 1, 2, 3], holding(0, 1, 2, 3)))).toBe(4);
  });

  test('new brokers that run after it in its pool go with it, once the controller has counted them out', () => {
    const status = { clusterId: 'id', conditions: [{ type: 'UpToDate', reason: 'RollWaiting' }] };
    const unscheduled = { status: { conditions: [{ type: 'PodScheduled', status: 'False' }] } };
    const objects = {
      statefulSets: [setOf('default', 5)],
      pods: [part('events-3', 'default', unscheduled), part('events-4')],
      claims: [claimOf(3), claimOf(4)],
    };
    const spec = { brokers: 5, deletionPolicy: 'Delete' };
    const all = [0, 1, 2, 3, 4];
    const look = (members: number[], replicasOfLast: number) => {
      const view = viewOf(members, new Map([...holding(0, 1, 2), [4, replicasOfLast]]));
      const postponed = postponedIds({ spec: specOf(spec), status }, { map: MAP, ...objects }, view);
      return [membersMeanwhile(all, postponed, view), idsOf(spec, objects, view, status).ids];
    };
    expect(look(all, 0)).toEqual([[0, 1, 2], all]);
    expect(look([0, 1, 2], 0)).toEqual([
      [0, 1, 2],
      [0, 1, 2],
    ]);
    expect(look([0, 1, 2], 1)).toEqual([all, all]);
  });
});

test('no broker is emptied before all that take over are up, while a growth is told at once', () => {
  const held = new Map([...holding(0, 1, 2), [100, 0]]);
  expect(planMembers([100, 101], viewOf([0, 1, 2], held), [])).toEqual({ step: 'wait', awaited: [101] });
  expect(planMembers([100], viewOf([0, 1, 2], held), [])).toEqual({ step: 'tell', change: { members: [100] } });
  expect(planMembers([0, 1, 2, 101], viewOf([0, 1, 2], held), [])).toMatchObject({ step: 'tell' });
  const noTopics = new Map([0, 1, 2].map((id) => [id, 0]));
  expect(planMembers([100], viewOf([0, 1, 2], noTopics), [])).toEqual({ step: 'wait', awaited: [100] });
  expect(planMembers([0], viewOf([0, 1, 2], noTopics), [])).toMatchObject({ step: 'tell' });
  expect(planMembers([], viewOf([0, 1, 2], held), [])).toMatchObject({ step: 'refuse' });
});

test("a drained broker's Pod makes room for one that is needed, once", () => {
  const podOf = (id: number, year: number, nodeName?: string) => ({
    metadata: { name: `events-${id}`, creationTimestamp: `${year}` },
    spec: { nodeName },
    status: { conditions: [{ type: 'PodScheduled', status: nodeName ? 'True' : 'False' }] },
  });
  const inTheWay = (...pods: object[]) =>
    podsInTheWay({ map: MAP, pods }, { brokers: MAP.placesIn('default', 3), idle: [1] }).length;
  expect(inTheWay(podOf(0, 2001, 'a'), podOf(1, 2001, 'b'), podOf(2, 2002))).toBe(1);
  expect(inTheWay(podOf(1, 2003, 'b'), podOf(2, 2002))).toBe(0);
  expect(inTheWay(podOf(1, 2001, 'b'), podOf(2, 2002, 'c'))).toBe(0);
});

test('the budget leaves out drained brokers, and still lets only one of the others go', () => {
  const brokers = MAP.placesIn('fast', 4);
  expect(budgetSpec('events', brokers, [])).toMatchObject({ maxUnavailable: 1 });
  expect(budgetSpec('events', brokers, [101])).toMatchObject({
    minAvailable: 2,
    selector: { matchExpressions: [{ values: ['events-fast-100', 'events-fast-102', 'events-fast-103'] }] },
  });
});

describe('StatefulSets', () => {
  const defaults = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };
  const brokers = [...MAP.placesIn('default', 3), ...MAP.placesIn('fast', 3)];
  const fast = pool('fast', 3, { storage: { className: 'ssd' }, pod: { nodeSelector: { disk: 'ssd' } } });

  function planned(change: object, statefulSets = [], claims = [], { idle = [], started = brokers } = {}) {
    const spec = specOf(change);
    const inventory = { map: MAP, statefulSets, pods: [], claims };
    const desired = {
      owner: OWNER,
      spec,
      settings: {},
      brokers,
      idle,
      pools: runningPools(spec, inventory, started),
      defaults,
    };
    const find = (kind: string, { name }) =>
      statefulSets.find((set) => kind === 'StatefulSet' && set.metadata.name === name);
    const plan = planCluster(desired, { find, nodes: [], secretsHash: 's' });
    const sets = plan.manifests.filter(({ kind }) => kind === 'StatefulSet').map(({ object }) => object);
    return { ...plan, sets, verdict: classVerdict(spec, inventory, brokers) };
  }

  test('a pool has its own, with its ids as ordinals, and restarts no other broker', () => {
    const { sets, revisions } = planned({ pools: [fast], pod: { labels: { 'tidemark.dev/pool': 'fast' } } });
    const own = { matchLabels: { 'tidemark.dev/pool': 'fast' } };
    expect(sets[1].spec).toMatchObject({
      ordinals: { start: 100 },
      selector: own,
      template: { spec: { nodeSelector: { disk: 'ssd' }, topologySpreadConstraints: [{ labelSelector: own }] } },
      volumeClaimTemplates: [{ spec: { storageClassName: 'ssd', resources: { requests: { storage: '1Gi' } } } }],
    });
    expect(sets[0].spec.template.metadata.labels).toEqual(labelsOf('events'));
    expect(revisions.get('default')).toBe(
      planned({ pod: { labels: { 'tidemark.dev/pool': 'fast' } } }).revisions.get('default'),
    );
  });

  test("the webhook on evictions can tell a pool's Pods, also those of a pool that is removed", () => {
    const listed = planned({ pools: [fast] });
    for (const { manifests } of [listed, planned({}, listed.sets)]) {
      const { subjects } = manifests.find(({ kind }) => kind === 'RoleBinding').object;
      expect(subjects.map(({ name }) => name)).toEqual(['events-broker', 'events-fast.pool-broker']);
    }
  });

  test('a broker that gets no Pod yet does not use up the budget', () => {
    const { manifests } = planned({ pools: [fast] }, [], [], { idle: [1], started: brokers.slice(0, 5) });
    expect(manifests.find(({ kind }) => kind === 'PodDisruptionBudget').object.spec.minAvailable).toBe(3);
  });

  test('a pool that is removed runs on as it was, and still follows what all share', () => {
    const listed = planned({ pools: [fast] });
    expect(planned({}, listed.sets).sets).toEqual(listed.sets);
    const { spec } = planned({ image: 'tidemark:2' }, listed.sets).sets[1].spec.template;
    expect(spec).toMatchObject({ nodeSelector: { disk: 'ssd' }, containers: [{ image: 'tidemark:2' }] });
  });

  test('the class in use can be named or left out, and another points to pools', () => {
    const { sets } = planned({});
    const naming = (className?: string, stored = sets) =>
      planned({ storage: { size: '1Gi', className } }, stored, [claimOf(0)]);
    expect(naming('local')).toMatchObject({ verdict: undefined, successors: new Map([['events', {}]]) });
    expect(naming(undefined, planned({ storage: { size: '1Gi', className: 'local' } }).sets).successors.size).toBe(0);
    expect(naming('ssd').successors.size).toBe(0);
    expect(naming('ssd').verdict?.message).toMatch(/data-events-0 have the class local.*Add a pool/);

    const stored = { kind: 'Cluster', spec: specOf({}), status: { pools: [{ name: 'default', className: 'local' }] } };
    const refused = (className: string) =>
      refusedChanges({ kind: 'Cluster', spec: specOf({ storage: { size: '1Gi', className } }) }, stored);
    expect([refused('local').length, refused('ssd').length]).toEqual([0, 1]);
  });

  test('a claim of a mistyped class is replaced only if it never had a volume, and names none', () => {
    const specs = [{}, { volumeName: 'pv' }, { dataSource: { name: 'snapshot' } }];
    const claims = specs.map((spec, at) => claimOf(100 + at, { storageClassName: 'sdd', ...spec }));
    const inventory = { map: MAP, statefulSets: planned({ pools: [fast] }).sets, pods: [], claims };
    expect(misclassedClaims(inventory, MAP.placesIn('fast', 3), 'ssd')).toEqual([claims[0]]);
  });
});
