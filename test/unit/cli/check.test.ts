import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { prunedResources } from '../../../cli/jobs/check/prune.ts';
import { checkFiles, readResources } from '../../../cli/jobs/check.ts';
import { renderCheck } from '../../../cli/views/check.ts';

const resource = (kind: string, name: string, ...spec: string[]) =>
  `apiVersion: tidemark.dev/v1\nkind: ${kind}\nmetadata: {name: ${name}}\nspec:\n${spec.map((line) => `  ${line}\n`).join('')}`;
const topic = (name: string, ...spec: string[]) => resource('Topic', name, 'cluster: events', ...spec);
const user = (name: string, ...spec: string[]) => resource('User', name, 'cluster: events', ...spec);
const cluster = (brokers: number, ...spec: string[]) =>
  resource('Cluster', 'events', `brokers: ${brokers}`, 'storage: {size: 1Gi}', ...spec);
const together = (...documents: string[]) => documents.join('---\n');

async function checkText(text: string | Buffer): Promise<string> {
  return renderCheck(await checkFiles(readResources(['-'], Buffer.from(text)))).join('\n');
}

function folderOf(files: Record<string, string>): string {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

async function checkFolder(folder: string): Promise<string[]> {
  return renderCheck(await checkFiles(readResources([folder]))).map((line) => line.replaceAll(`${folder}/`, ''));
}

test("a volume's mode may be octal", async () => {
  const volume = '{name: own, secret: {secretName: a, defaultMode: 0440, items: [{key: k, path: p, mode: 0400}]}}';
  expect(await checkText(cluster(3, `pod: {volumes: [${volume}]}`))).toBe('Checked 1 Cluster: no errors.');
});

test('the examples have neither an error nor a warning', async () => {
  const paths = ['production.yaml', 'topics.yaml'].map((name) => join(import.meta.dirname, '../../../examples', name));
  expect(await checkFiles(readResources(paths))).toMatchObject({
    findings: [],
    checked: { Cluster: 1, Topic: 2, User: 1 },
  });
  const moved = [paths[1], paths[1].replace('topics.yaml', 'pools.yaml')];
  expect(await checkFiles(readResources(moved))).toMatchObject({ findings: [], checked: { Cluster: 1, Topic: 2 } });
});

test('one run shows every fault, each with its line', async () => {
  const text = together(
    topic('a', 'partitions: "6"', 'config:', '  retention.ms: 7d', '  log.retention.hours: 24'),
    'kind: [\n',
    `# Source: shop/templates/b.yaml\n${topic('b', 'config:', '  retention.ms: 7')}`,
    'apiVersion: apps/v1\nkind: Deployment\n',
  );
  expect((await checkText(text)).split('\n')).toEqual([
    '<stdin>:6: error: Topic a: spec.partitions is "6": expected a number, without quotes.',
    '<stdin>:9: error: Topic a: spec.config["log.retention.hours"] is 24: there is no such topic setting. On a topic, write retention.ms=86400000, which is 1d.',
    expect.stringMatching(/^<stdin>:1[12]: error: Flow sequence/),
    expect.stringMatching(/^<stdin>:20: warning: Topic b \(shop\/templates\/b.yaml\): .* that is 7ms/),
    '',
    "Passed over, since they are not Tidemark's: Deployment (1).",
    'Checked 2 Topics: 3 errors, 1 warning.',
  ]);
});

const json = (name: string, indent?: string) =>
  JSON.stringify(
    { apiVersion: 'tidemark.dev/v1', kind: 'Topic', metadata: { name }, spec: { cluster: 'a' } },
    null,
    indent,
  );

test.each([
  ['files that were joined with their byte order marks', `\ufeff${topic('a')}\ufeff---\n${topic('b')}`],
  ['UTF-16 with CRLF', Buffer.from(`\ufeff${together(topic('a'), topic('b'))}`.replaceAll('\n', '\r\n'), 'utf16le')],
  ['lines of JSON', `${json('a')}\n${json('b')}\n`],
  ['JSON objects in a row', `${json('a', '\t')}\n${json('b', ' ')}`],
  [
    'Lists in a List',
    `kind: List\nitems:\n- ${json('a')}\n- {kind: TopicList, items: [${json('b')}]}\n- {kind: List, items: null}`,
  ],
  ['anchors and merges', `kind: List\nitems:\n- &first ${json('a')}\n- {<<: *first, metadata: {name: b}}`],
  [
    'what kubectl get prints',
    together(`${topic('a')}status: {partitions: 1}\n`, topic('b, uid: x, generation: 2, creationTimestamp: null')),
  ],
])('%s give their two Topics', async (_, text) => {
  expect(await checkText(text)).toBe('Checked 2 Topics: no errors.');
});

test.each([
  ['', /^<stdin>: error: There is no Cluster, Topic or User/],
  [topic('a') + topic('b'), /:6: error: apiVersion is written twice.* Put --- /],
  [topic('a', 'config:', '  flush.ms: 1', '  flush.ms: 2'), /:8: error: flush.ms is written twice/],
  [topic('a', 'partitions: {{ .Values.partitions }}'), /:6: error: This is a template/],
  [`{{- if .Values.on }}\n${topic('a')}{{- end }}`, /:1: error: This is a template/],
  [user('a', 'acls:', '- resourceName: *'), /:7: error: .* Put it in quotes/],
  [user('a', 'acls:', '- resourceName: *-events'), /:7: error: .* Put it in quotes/],
  [topic('a').replace('kind: ', 'kind:\u00a0'), /:2: error: .* no-break space/],
  ['a: &a [*a]\n', /:1: error: The document cannot be read/],
  [topic('a', 'topicName: no'), /:6: error: .* is false: .* yes, no, on and off/],
  [topic('a', 'partitions: 010'), /:6: warning: .* octal, which is 8/],
  [topic('a', 'config: {cleanup.policy: compact,delete}'), /:6: warning: Topic a: "delete" has no value/],
  [topic('a', 'config: {retention.ms:1d}'), /:6: warning: .* a colon needs a space/],
  [topic('a', 'config:', '  retention.ms:'), /:7: warning: .* has no value/],
  [topic('a', 'config:', 'retention.ms: 1d'), /:7: error: .* indent it below config/],
  [topic('a', 'partitons: 3'), /:6: error: .* did you mean partitions\?$/m],
  [topic('a', 'replicationFactor: 3'), /write replicas/],
  [`${topic('a')}partitions: 3\n`, /:6: error: .* does it belong in spec/],
  [resource('Topic', 'a', 'partitions: 1'), /:4: error: Topic a: spec.cluster is missing: this field is required/],
  [topic('Orders'), /:3: error: .* in spec.topicName/],
  [topic('a').replace('tidemark', 'tidemrak'), /:1: error: .* use tidemark.dev\/v1/],
  [topic('a').replace('kind', 'Kind'), /error: kind is missing/],
  [topic('a').replace('apiVersion', 'apiversion'), /error: Topic a: apiVersion is missing/],
  [
    user('a', 'acls:', '- {resourceType: Cluster, operations: [All]}', '- resource: {type: topic}'),
    /:8: error: .* in the rule itself/,
  ],
  [together(topic('a'), topic('a')), /:9: error: .* <stdin>:1 has the same Topic/],
  [together(topic('a'), topic('b', 'topicName: a')), /:12: error: .* manages the same topic/],
  [together(topic('a.b'), topic('b', 'topicName: a_b')), /:12: error: .* collides with the Topic a.b/],
  [together(user('a'), user('b', 'secretName: a')), /:12: error: .* has the same Secret/],
  [together(cluster(2), topic('a', 'replicas: 3')), /:13: error: .* the cluster has 2/],
  [together(cluster(3), user('a')), /error: User a: .* nobody logs in/],
  [together(cluster(3), resource('Topic', 'a', 'cluster: evnts')), /warning: .* Did you mean events/],
  [
    together(topic('a'), topic('b'), resource('Topic', 'c', 'cluster: event')),
    /warning: Topic c: .* the Cluster events/,
  ],
  [together(cluster(3).replace('}', ', namespace: a}'), topic('a, namespace: b')), /warning: .* in the namespace a/],
  [
    together(
      topic('a-b', 'topicName: a_b'),
      user('a', 'acls: [{resourceType: Topic, resourceName: a-b, operations: [Read]}]'),
    ),
    /warning: User a: .* Write a_b/,
  ],
])('input %# gives its finding', async (text, finding) => {
  expect(await checkText(text)).toMatch(finding);
});

test('one name may be used in each namespace, and for each cluster', async () => {
  const other = resource('Topic', 'b, namespace: x', 'cluster: events-2', 'topicName: a');
  expect(await checkText(together(topic('a, namespace: x'), topic('a, namespace: z'), other))).toMatch(/^Checked 3/);
});

test('a repository is read with all its folders, and without what is no whole resource', async () => {
  const folder = folderOf({
    'package.json': '{"name": "shop"}',
    '.github/bad.yaml': topic('Bad'),
    'chart/Chart.yaml': 'apiVersion: v2',
    'chart/templates/topic.yaml': topic('{{ .Values.name }}'),
    'prod/cluster.yaml': cluster(3),
    'prod/kustomization.yaml': 'patches: [{path: more.yaml}]',
    'prod/more.yaml': resource('Topic', 'a', 'partitions: 9'),
    'prod/topics/a.yml': topic('a', 'replicas: 3'),
    'test/cluster.yaml': cluster(1),
    'test/topics/b.yaml': topic('b', 'replicas: 3'),
  });
  symlinkSync(folder, join(folder, 'prod/circle'));
  expect(await checkFolder(folder)).toEqual([
    expect.stringMatching(/^chart: warning: .*helm template chart/),
    expect.stringMatching(/^prod\/more.yaml: warning: A patch/),
    expect.stringMatching(/^test\/cluster.yaml:3: warning: .* prod\/cluster.yaml:1 has the same Cluster/),
    expect.stringMatching(/^test\/topics\/b.yaml:6: error: .* the cluster has 1/),
    '',
    'Checked 2 Clusters and 2 Topics: 1 error, 3 warnings.',
  ]);
  expect((await checkFolder(join(folder, 'missing.yaml')))[0]).toMatch(/error: cannot read .*missing.yaml: ENOENT/);
});

function stored(kind: string, name: string, spec: object = {}, metadata: object = {}) {
  const whole = { cluster: 'events', deletionPolicy: 'Delete', ...spec };
  return { kind, metadata: { name, ...metadata }, spec: whole, status: { topicId: name } };
}

/** Each as `name deletesData effect`. */
async function prunedBy(files: Record<string, string>, objects: ReturnType<typeof stored>[]): Promise<string[]> {
  const folder = folderOf(files);
  const byKind = { Cluster: [], Topic: [], User: [], ...Object.groupBy(objects, ({ kind }) => kind) };
  const live = { topics: new Set(objects.map(({ metadata }) => metadata.name)) };
  const session = { read: async () => [{ startOffset: 0, highWatermark: 3, replicaStates: [] }] };
  const { written } = readResources([folder]);
  const pruned = await prunedResources(session, live, { namespace: 'shop', name: 'events', ...byKind }, written);
  return pruned.map(({ name, deletesData, effect }) => `${name} ${deletesData} ${effect.replace(`${folder}/`, '')}`);
}

test('a file that has left its kustomization is pruned, though it is still there', async () => {
  const files = {
    'app/kustomization.yaml': 'resources: [./a.yaml, more/b.yaml, ../base, "https://example.com/x"]',
    'app/a.yaml': topic('a'),
    'app/more/b.yaml': topic('b'),
    'app/more/dropped.yaml': topic('dropped'),
    'base/kustomization.yml': 'resources:\n- c.yaml',
    'base/c.yaml': topic('c'),
    'plain/d.yaml': topic('d'),
  };
  const topics = ['a', 'b', 'c', 'd', 'dropped'].map((name) => stored('Topic', name));
  expect(await prunedBy(files, topics)).toEqual([
    expect.stringMatching(/^dropped true No kustomization lists app.more.dropped.yaml. The topic dropped is deleted/),
  ]);
});

test.each([
  ['Flux', (app: string) => ({ labels: { 'kustomize.toolkit.fluxcd.io/name': app } })],
  ['Helm', (app: string) => ({ annotations: { 'meta.helm.sh/release-name': app } })],
  ['Argo CD', (app: string, name: string) => ({ annotations: { 'argocd.argoproj.io/tracking-id': `${app}:${name}` } })],
])('another Cluster that %s applied with these files is pruned too', async (_, mark) => {
  const objects = [
    stored('Cluster', 'events', {}, mark('shop', 'events')),
    stored('Cluster', 'audit', {}, mark('shop', 'audit')),
    stored('Topic', 'trail', { cluster: 'audit' }, mark('shop', 'trail')),
    stored('Cluster', 'theirs', {}, mark('other', 'theirs')),
    stored('Cluster', 'by-hand'),
  ];
  expect(await prunedBy({ 'a.yaml': cluster(3) }, objects)).toEqual([
    expect.stringMatching(/^audit true .* volumes are deleted/),
    expect.stringMatching(/^trail true The topic trail is deleted, with all its records/),
  ]);
});

test('a topic is not said to stay if its Cluster takes the volumes along', async () => {
  const objects = [stored('Cluster', 'events'), stored('Topic', 'kept', { deletionPolicy: 'Retain' })];
  expect((await prunedBy({ 'a.yaml': user('u') }, objects))[1]).toBe(
    'kept true The topic kept is deleted with the volumes of the Cluster events.',
  );
});

test.each([
  ['alone', undefined, undefined, false],
  ['alone, under Retain', undefined, 'Retain', true],
  ['with its Cluster', 'Retain', undefined, true],
  ['with its Cluster, under Delete', 'Retain', 'Delete', false],
  ['with its Cluster and all its data', 'Delete', 'Retain', false],
])('it is said whether the Secret stays of a User that is pruned %s', async (_, ofCluster, deletionPolicy, stays) => {
  const clusters = ofCluster ? [stored('Cluster', 'events', { deletionPolicy: ofCluster })] : [];
  const pruned = await prunedBy({ 'a.yaml': user('u') }, [...clusters, stored('User', 'shop', { deletionPolicy })]);
  expect(pruned.at(-1)).toMatch(stays ? /^shop .* Its Secret stays/ : /^shop .* its Secret go/);
});
