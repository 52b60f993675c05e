import { expect, test } from 'vitest';
import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { gatherKubernetesFacts } from '../../../cli/doctor/kubernetes-facts.ts';
import { likelyMistakes } from '../../../cli/doctor/slips.ts';
import { examineStrays, withKubernetes } from '../../../cli/jobs/examine.ts';
import { Reconciling } from '../operator/reconciling.ts';
import { factsOf, PARTITION } from './facts.ts';
import { apiWith, brokerPod, CLUSTER, operator } from './kubernetes.ts';

const NAME = { namespace: 'shop', name: 'events' };
const OWN_NAMESPACE_ONLY = { Deployment: 'forbidden', Node: 'forbidden' };
const silentFor = (...seconds: (number | undefined)[]) => ({
  reports: Object.fromEntries(seconds.map((operatorSilentSeconds, id) => [id, { operatorSilentSeconds }])),
});

async function findingsWith(objects: object, differences: object = silentFor(2, 900, 900)) {
  const kubernetes = await gatherKubernetesFacts(apiWith(objects), NAME, 'kubectl -n shop');
  const facts = factsOf(differences);
  return [...withKubernetes(kubernetes, facts, diagnose(facts)), ...likelyMistakes(facts.place, facts, kubernetes)];
}

const summary = (findings) => findings.map(({ severity, cause }) => `${severity}: ${cause}`);
const commands = ({ remedies }) => remedies.flatMap(({ command }) => command ?? []);

async function reconciled(kind: 'Topic' | 'User', specs: Record<string, object>) {
  const world = new Reconciling('events', 'audit');
  const objects = [];
  for (const [name, spec] of Object.entries(specs)) {
    world.apply(kind, name, spec);
    objects.push(await world.settle(kind, name));
  }
  return objects;
}

const edited = (object, time: Date) => ({
  ...object,
  metadata: {
    ...object.metadata,
    generation: 2,
    managedFields: [{ time }, { subresource: 'status', time: new Date() }],
  },
});

test('nothing is found where all is well, whatever the user may read of the operator and the nodes', async () => {
  const Topic = await reconciled('Topic', { orders: {} });
  expect(await findingsWith({ Topic })).toEqual([]);
  expect(await findingsWith({ Topic, ...OWN_NAMESPACE_ONLY })).toEqual([]);
});

test("resources that are not Ready are listed by reason, with strays and without another Cluster's", async () => {
  const specs = { a: { replicas: 4 }, b: { replicas: 5 }, held: { paused: true }, stray: { cluster: 'evnets' } };
  const Topic = await reconciled('Topic', { ...specs, theirs: { cluster: 'audit', replicas: 4 } });
  const User = await reconciled('User', { outside: { listener: 'External' } });
  const Cluster = [CLUSTER, { metadata: { name: 'audit' } }];
  const findings = await findingsWith({ Cluster, Topic, User });
  expect(summary(findings)).toEqual([
    'warning: 2 Topics are not Ready: InvalidSpec',
    'warning: The Topic stray is not Ready: ClusterNotFound',
    'warning: The User outside is not Ready: NoAuthentication',
    'note: The Topic held is not Ready: Paused',
  ]);
  expect(findings[0].evidence[1]).toBe('tmt/b: spec.replicas is 5: there are only 3 brokers.');
  expect(commands(findings[1])).toEqual([
    `kubectl -n shop patch tmt/stray --type merge -p '{"spec":{"cluster":"events"}}'`,
  ]);
});

test('Topics and Users are listed also in a namespace that has no Cluster', async () => {
  const [Topic, User] = [await reconciled('Topic', { orders: {} }), await reconciled('User', { till: {} })];
  const straysOf = (objects: object) =>
    examineStrays({ api: apiWith({ Cluster: [], ...objects }), namespace: 'shop', kubectl: 'kubectl -n shop' });
  const findings = await straysOf({ Topic, User });
  expect(summary(findings)).toEqual([
    'warning: The Topic orders is not Ready: ClusterNotFound',
    'warning: The User till is not Ready: ClusterNotFound',
  ]);
  expect(findings[0].remedies).toEqual([{ advice: 'Create the Cluster events, or delete what names it.' }]);
  expect(await straysOf({})).toEqual([]);
  expect(await straysOf({ Topic, Cluster: 'forbidden' })).toEqual([]);
});

test('a thousand resources make one short finding', async () => {
  const [topic] = await reconciled('Topic', { a: { replicas: 4 } });
  const [{ evidence }, ...others] = await findingsWith({ Topic: Array(1000).fill(topic) });
  expect([evidence.length, evidence.at(-1), others]).toEqual([21, 'And 980 more.', []]);
});

test('a green status of an older generation is a note at first, and then a warning', async () => {
  const [topic] = await reconciled('Topic', { orders: {} });
  const soon = new Date(Date.now() + 3_600_000);
  expect(summary(await findingsWith({ Topic: [edited(topic, soon)] }))).toEqual([
    'note: The Topic orders waits for the operator',
  ]);
  const findings = await findingsWith({ Topic: [edited(topic, new Date(0))] });
  expect(summary(findings)).toEqual(['warning: The Topic orders waits for the operator']);
  expect(findings[0].evidence).toEqual([
    'tmt/orders: Its spec is of generation 2, and its status describes generation 1.',
  ]);
});

const OF_FIRST_RELEASE = {
  ...CLUSTER,
  status: { ...CLUSTER.status, conditions: CLUSTER.status.conditions.slice(0, 1) },
};
const CUT_OFF = {
  ...CLUSTER,
  status: { ...CLUSTER.status, conditions: [{ type: 'Ready', reason: 'Unreachable' }, { type: 'Degraded' }] },
};
const UNSEEN = { ...CLUSTER, status: { observedGeneration: -1 } };
const [LIVELY, SILENT] = [silentFor(2, 900, 900), silentFor(70, 900, 900)];

test.each([
  ['it is scaled to 0', { Deployment: [operator({ replicas: 0 })] }, LIVELY, /is not running/, /-n system scale /],
  ['it crashes', { Deployment: [operator({ ready: 0 })] }, LIVELY, /is not running/, /-n system describe pods/],
  ['it is uninstalled', { Deployment: [] }, silentFor(15, 900, 900), /is not installed/, /get crd/],
  ['it watches others', { Deployment: [operator({ watches: 'a,b' })] }, LIVELY, /namespace shop$/, /={a,b,shop}'$/],
  ['it hangs', {}, SILENT, /^No operator looks/, /-n system describe pods/],
  ['the user may read only their namespace', OWN_NAMESPACE_ONLY, SILENT, /^No operator looks/, /get deployments -A/],
  ['only an unseen spec shows it', { ...OWN_NAMESPACE_ONLY, Cluster: [UNSEEN] }, {}, /^No operator looks/, /-A/],
])('a missing operator is found when %s', async (_, objects, differences, cause, command) => {
  const [finding] = await findingsWith(objects, differences);
  expect(finding).toMatchObject({ code: 'OperatorMissing', severity: 'warning', cause: expect.stringMatching(cause) });
  expect(commands(finding)[0]).toMatch(command);
});

test.each([
  ['it watches this namespace among others', { Deployment: [operator({ watches: 'a, shop' })] }, LIVELY],
  ['it runs outside Kubernetes', { Deployment: [] }, LIVELY],
  ['another replica is taking over', {}, silentFor(25, 900, 900)],
  ['the broker that it polls is of release 0.1.0', OWN_NAMESPACE_ONLY, silentFor(undefined, 900, 900)],
  ['it is of release 0.1.0', { ...OWN_NAMESPACE_ONLY, Cluster: [OF_FIRST_RELEASE] }, SILENT],
  ['it says that it cannot reach the brokers', { Cluster: [CUT_OFF] }, SILENT],
])('the operator is not missed when %s', async (_, objects, differences) => {
  expect(await findingsWith(objects, differences)).toEqual([]);
});

test('what the user may not list is said to be unchecked', async () => {
  expect(await findingsWith({ User: 'forbidden' })).toMatchObject([
    { code: 'ResourcesUnread', severity: 'note', evidence: ['Users: forbidden'] },
  ]);
});

const DOWN = { brokers: { 1: { state: 'fenced' } } };
const nodeThatIs = (status: string) => [
  { metadata: { name: 'node-1' }, status: { conditions: [{ type: 'Ready', status, message: 'PLEG is not healthy' }] } },
];
const podWith = (conditions: Record<string, string>, message?: string) => [
  brokerPod(1, {
    ...(message && { spec: {} }),
    status: { conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, message })) },
  }),
];
const unschedulable = (message: string) => ({ Pod: podWith({ PodScheduled: 'False' }, message) });

test.each([
  ['is unreachable', { Pod: [brokerPod(1)], Node: nodeThatIs('Unknown') }, /unreachable/],
  ['is not ready', { Pod: [brokerPod(1)], Node: nodeThatIs('False') }, /PLEG is not healthy/],
  ['was deleted', { Pod: [brokerPod(1)], Node: [] }, /has been deleted/],
  ['may not be read', { Pod: podWith({ Ready: 'False', ContainersReady: 'True' }), Node: 'forbidden' }, /kubelet/],
  [
    'took the volume along',
    unschedulable('0/2 nodes are available: 2 node(s) had volume node affinity conflict.'),
    /2 node/,
  ],
])('a node that %s is the cause of its broker being down', async (_, objects, evidence) => {
  const [lost, down, ...others] = await findingsWith(objects, DOWN);
  expect([lost.code, down.code, down.followsFrom, others]).toEqual(['NodeLost', 'BrokerDown', [lost.cause], []]);
  expect(lost.evidence[0]).toMatch(evidence);
  expect(commands(down).join()).not.toContain('kubectl -n shop logs');
});

test('giving up the volume of a lost node is advised only while no partition waits for it', async () => {
  const objects = { Pod: [brokerPod(1)], Node: [] };
  const offline = { ...PARTITION, leader: null, isr: [], elr: [1], remembered: [], replicaStates: [] };
  const [[spare], [needed]] = [
    await findingsWith(objects, DOWN),
    await findingsWith(objects, { ...DOWN, unhealthy: [offline] }),
  ];
  expect(commands(spare).join()).toContain('delete pvc/data-events-1');
  expect([needed.code, commands(needed).join()]).toEqual(['NodeLost', expect.not.stringContaining('pvc')]);
});

test.each([
  ['crashes', { Pod: podWith({ Ready: 'False', ContainersReady: 'False' }), Node: 'forbidden' }],
  [
    'waits for a node that is being drained',
    unschedulable(
      "0/3 nodes are available: 1 node(s) were unschedulable, 2 node(s) didn't match PersistentVolume's node affinity.",
    ),
  ],
])('no node is blamed for a broker that %s', async (_, objects) => {
  expect((await findingsWith(objects, DOWN)).map(({ code }) => code)).toEqual(['BrokerDown']);
});

test('slips are found in resources as they were typed, and in what no resource manages', async () => {
  const Topic = await reconciled('Topic', {
    typo: { config: { 'retention.ms': 7 } },
    meant: { config: { 'retention.ms': '7s' } },
  });
  const live = (name: string, value: string) => ({
    name,
    replicas: 3,
    wantedReplicas: null,
    leaderZones: [],
    config: { 'retention.ms': value },
  });
  const rule = {
    resourceType: 'Topic',
    resourceName: 'orders*',
    patternType: 'Literal',
    permission: 'Allow',
    host: '*',
  };
  const findings = await findingsWith(
    { Topic },
    {
      topics: [live('typo', '7'), live('meant', '7000'), live('by-hand', '7'), live('fine', '86400000')],
      users: [{ name: 'till', quotas: {}, acls: ['Read', 'Write'].map((operation) => ({ ...rule, operation })) }],
    },
  );
  expect(findings.map(({ severity, evidence }) => [severity, ...evidence])).toEqual([
    ['note', expect.stringMatching(/^tmt\/typo: spec.config\["retention.ms"\] is 7: it counts milliseconds/)],
    ['note', expect.stringMatching(/^topic by-hand: retention.ms is "7": /)],
    ['note', expect.stringMatching(/^user till: an ACL's resourceName is "orders\*": [^*]*\*[^*]*Prefixed\.$/)],
  ]);
  expect(commands(findings[1])).toEqual(['tidemark topics alter by-hand --set retention.ms=<value>']);
});

test('Pods that Kubernetes refuses are the cause of the broker that is missing', async () => {
  const message = 'Kubernetes refuses to create events-2: exceeded quota.';
  const status = {
    ...CLUSTER.status,
    conditions: [{ type: 'Ready', status: 'False', reason: 'PodsRefused', message }],
  };
  const Pod = [0, 1].map((id) => brokerPod(id, { status: { podIP: `10.0.0.${id}` } }));
  const kubernetes = await gatherKubernetesFacts(
    apiWith({ Cluster: [{ ...CLUSTER, status }], Pod, ...OWN_NAMESPACE_ONLY }),
    NAME,
    'kubectl',
  );
  const down = (broker: number) => ({ code: 'BrokerDown', severity: 'warning', broker, evidence: [], remedies: [] });
  const [cause, ...symptoms] = withKubernetes(kubernetes, undefined, [down(1), down(2)]);
  expect(cause).toMatchObject({ code: 'PodsRefused', evidence: [message] });
  expect(symptoms.map(({ followsFrom }) => followsFrom)).toEqual([undefined, [cause.cause]]);
});

test.each([
  ['UnusableCertificate', ['Ready'], 'CertificateUnusable', undefined],
  ['NoGatewayApi', ['Ready', 'ExternalReady'], 'ListenerUnreachable', undefined],
  ['RouteRefused', ['Ready', 'ExternalReady'], 'ListenerUnreachable', expect.stringContaining('describe tlsroutes')],
])("a listener's fault %s is told once, with its message", async (reason, types, code, command) => {
  const conditions = types.map((type) => ({ type, status: 'False', reason, message: 'Why.' }));
  const api = apiWith({ Cluster: [{ ...CLUSTER, status: { ...CLUSTER.status, conditions } }], ...OWN_NAMESPACE_ONLY });
  const general = { code: 'ClusterNotReady', severity: 'warning', evidence: [], remedies: [] };
  const findings = withKubernetes(await gatherKubernetesFacts(api, NAME, 'kubectl'), undefined, [general]);
  expect(findings).toMatchObject([{ code, evidence: ['Why.'] }]);
  expect(findings[0].remedies[0].command).toEqual(command);
});
