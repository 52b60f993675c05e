import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { V1Service } from '@kubernetes/client-node';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { checkBrokerSettings } from '../../apply/broker-settings.ts';
import { checkSettings } from '../../apply/settings.ts';
import { ALL_BROKER_SETTINGS } from '../../broker/settings/broker-settings.ts';
import { validateTopicConfig } from '../../broker/settings/topic-config.ts';
import { ALL_TOPIC_SETTINGS } from '../../broker/settings/topic-settings.ts';
import type { CheckReport } from '../../cli/jobs/check.ts';
import { TIDEMARK } from '../support/dev-cluster.ts';
import { MISTAKES, VALID } from '../support/mistakes.ts';
import { kubectlPlugin, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { cluster, topic, useNamespace } from './support/operator.ts';
import { applyUnjudged, untilPoliciesHold } from './support/policies.ts';

const namespace = useNamespace('invalid');

beforeAll(async () => {
  await namespace.apply(cluster('events'));
  await namespace.apply(topic('orders', { partitions: 2 }));
  await namespace.condition('tmt/orders', 'InSync');
  await namespace.condition('tmc/events', 'Running');
  await untilPoliciesHold(namespace);
});

/**
 * What the API server and `tidemark check` each say is wrong with each document, or '' if nothing. At least two must be
 * wrong, since kubectl names no file for a lone refusal.
 */
async function verdictsOn(documents: readonly string[]): Promise<{ server: string; check: string }[]> {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const files = documents.map((_, at) => join(folder, `${at}.yaml`));
  for (const [at, text] of documents.entries()) writeFileSync(files[at], text);
  const [applied, checked] = await Promise.all([
    run('kubectl', ['-n', namespace.name, 'create', '--dry-run=server', '-f', folder], { mayFail: true }),
    run(process.execPath, [TIDEMARK, 'check', '-f', folder, '-o', 'json'], { mayFail: true }),
  ]);
  const refusals = applied.stderr.split(/^(?=Error from server|error)/m);
  const errors = (JSON.parse(checked.stdout) as CheckReport).findings.filter(({ severity }) => severity === 'error');
  return files.map((path) => ({
    server: refusals.find((text) => text.includes(path)) ?? '',
    check: errors.flatMap(({ file, message }) => (file === path ? message : [])).join(' '),
  }));
}

describe('the API server and tidemark check agree', () => {
  test('on each mistake, and on what only looks like one', async () => {
    const samples = [...MISTAKES, ...VALID];
    const verdicts = await verdictsOn(samples.map(({ yaml }) => yaml));
    for (const [at, { name, says = /^$/ }] of samples.entries()) {
      expect
        .soft(verdicts[at], name)
        .toEqual({ server: expect.stringMatching(says), check: expect.stringMatching(says) });
    }
  });

  test('on every setting at once, with and without one that is unknown', async () => {
    const values = [
      -1,
      0,
      1,
      22,
      85,
      2 ** 31 - 1,
      2 ** 31,
      0.5,
      true,
      'false',
      '',
      '1s',
      '1.1h',
      '30d',
      '1.7Mi',
      '3G',
      '500B',
    ];
    const kinds = [
      { make: topic, keys: ALL_TOPIC_SETTINGS, takes: (config) => checkSettings(config, validateTopicConfig).ok },
      { make: cluster, keys: ALL_BROKER_SETTINGS, takes: (config) => checkBrokerSettings(config).ok },
    ];
    const documents = kinds.flatMap(({ make, keys, takes }) =>
      values.flatMap((value, at) => {
        let config = {};
        for (const key of Object.keys(keys))
          if (takes({ ...config, [key]: value })) config = { ...config, [key]: value };
        return [make(`all-${at}`, { config }), make(`more-${at}`, { config: { ...config, 'log.segment': 1 } })];
      }),
    );
    const verdicts = await verdictsOn(documents.map((each) => JSON.stringify(each)));
    const [none, unknown] = ['', expect.stringContaining('The nearest valid name is')];
    expect(verdicts).toEqual(
      documents.map((_, at) => (at % 2 ? { server: unknown, check: unknown } : { server: none, check: none })),
    );
  });

  test('on a User with one rule, and with as many as it may have', async () => {
    const users = [0, 999].map((valid) => {
      const hosts = [...Array(valid).fill('10.100.100.0/24'), 'shop'];
      const acls = hosts.map((host) => ({ resourceType: 'Cluster', operations: ['Describe'], host }));
      return JSON.stringify({ ...topic(`with-${valid}`, { acls }), kind: 'User' });
    });
    const says = expect.stringContaining('matches no client');
    expect(await verdictsOn(users)).toEqual(users.map(() => ({ server: says, check: says })));
  });
});

describe('kubectl apply refuses', () => {
  test.each([
    ['a name that no Service can have', cluster('1.events'), /starts with a letter/],
    [
      'another class',
      cluster('events', { storage: { size: '1Gi', className: 'fast' } }),
      /className cannot be changed/,
    ],
    ['an open listener by default', cluster('bad', { external: { type: 'NodePort' } }), /authentication: Required/],
    ['fewer partitions', topic('orders', { partitions: 1 }), /cannot lose partitions; set it to 2 or more/],
    ['a move', topic('orders', { cluster: 'other' }), /spec.cluster: .*cannot be changed once the topic exists/],
    ['a renaming', topic('orders', { topicName: 'sales' }), /topicName cannot be changed.*create another Topic/],
  ])('%s', async (_, resource, message) => {
    const { status, stderr } = await namespace.tryApply(resource);
    expect(stderr).toMatch(message);
    expect(status).toBe(1);
  });
});

describe('what was stored with faults', () => {
  const config = { 'retention.mss': 1, 'segment.ms': 'week', retention: { ms: 1 } };

  beforeAll(() =>
    applyUnjudged(
      namespace,
      topic('faulty', { config, deletionPolicy: 'Delete' }),
      cluster('faulty', { config: { 'log.dirs': '/tmp' }, pod: { labels: { team: 'a b' } } }),
    ),
  );

  test('is not Ready, and can be mended in steps while new faults are refused', async () => {
    await namespace.condition('tmt/faulty', 'InvalidSpec', 'Ready', /^spec.config.retention is {"ms":1}: use text/);
    await namespace.kubectl('label', 'tmt/faulty', 'team=shop');
    await expect(namespace.patchSpec('tmt/faulty', { config: { 'segment.ms': 'month' } })).rejects.toThrow(
      /denied request: spec.config\["segment.ms"\] is "month": [^[]*$/,
    );
    await namespace.patchSpec('tmt/faulty', { partitions: 2, config: { retention: null } });
    await namespace.condition('tmt/faulty', 'InvalidSpec', 'Ready', /is 1: .*name is retention\.ms\. .*"week"/);
    await namespace.apply(topic('faulty'));
    await namespace.condition('tmt/faulty', 'InSync');
  });

  test('makes nothing, and can be changed and deleted', async () => {
    await namespace.condition(
      'tmc/faulty',
      'InvalidSpec',
      'Ready',
      /^spec.config\["log.dirs"\] is "\/tmp": the operator/,
    );
    expect(await namespace.names('statefulsets')).toEqual(['StatefulSet/events']);
    await namespace.patchSpec('tmc/faulty', { brokers: 2, deletionPolicy: 'Delete' });
    await until(async () => expect((await namespace.get('tmc/faulty')).metadata.finalizers).toHaveLength(1));
    await namespace.kubectl('delete', 'tmc/faulty');
  });
});

test('tidemark check tells what the files would change in the cluster, and what a prune would delete', async () => {
  await namespace.apply(topic('logs', { deletionPolicy: 'Delete', config: { 'flush.ms': 5 } }));
  await namespace.condition('tmt/logs', 'InSync');
  // A command gives up on an API server that pauses for seconds.
  const plugin = (words: string, input: string) =>
    until(async () => {
      const result = await kubectlPlugin(namespace.name, words, input);
      expect(result.stdout, result.stderr).toMatch(/^Wrote 3 |would (not )?change/m);
      return result;
    });
  await plugin('produce logs --timeout 100s', 'a\nb\nc\n');
  const check = (...items: object[]) =>
    plugin('check -f - --cluster events', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

  const config = { 'log.retention.ms': '1ms', 'num.partitions': 2 };
  // A broker that is slow to answer leaves the records uncounted.
  await until(async () => {
    const { stdout, status } = await check(
      cluster('events', { config }),
      topic('orders', { partitions: 4 }),
      topic('new'),
    );
    expect(stdout).toContain('~ num.partitions: 1 (the default) → 2  The brokers restart');
    expect(stdout).toMatch(/~ Topic orders\n +~ partitions: 2 → 4 .*\n\+ Topic new\n/);
    expect(stdout).toMatch(/! Topic logs will delete .* of its 3 records/);
    expect(stdout).toMatch(/! Topic logs: The topic logs is deleted, with 3 records/);
    expect(status).toBe(0);
  });

  const refused = await check(
    cluster('events', { storage: { size: '1Gi', className: 'fast' } }),
    topic('orders', { topicName: 'sales' }),
    topic('renamed', { topicName: 'logs' }),
    topic('astray', { cluster: 'evnts' }),
  );
  expect(refused.stdout).toMatch(
    /error: Cluster events: spec.storage.className is "fast": the volumes have the class local.*Add a pool/,
  );
  expect(refused.stdout).toMatch(/error: Topic orders: spec.topicName is "sales": it cannot be changed/);
  expect(refused.stdout).toMatch(/error: Topic renamed: .* the Topic logs already manages .* would delete the records/);
  expect(refused.stdout).toMatch(/error: Topic astray: .* Did you mean events\?/);
  expect(refused.status).toBe(1);
});

describe('Ready=False gives the field, the value and the remedy', () => {
  test('for a Topic with too many replicas, which is Ready once corrected', async () => {
    await namespace.apply(topic('too-wide', { replicas: 3 }));
    await namespace.condition('tmt/too-wide', 'InvalidSpec', 'Ready', /^spec.replicas is 3: .*\b1\b/);
    await namespace.apply(topic('too-wide'));
    await namespace.condition('tmt/too-wide', 'InSync');
  });

  test('for a Topic without its Cluster', async () => {
    await namespace.apply(topic('stray', { cluster: 'nowhere' }));
    const { message } = await namespace.condition('tmt/stray', 'ClusterNotFound');
    expect(message).toMatch(
      /^spec.cluster is "nowhere": there is no such Cluster in the namespace invalid; the nearest is/,
    );
  });

  test('for a Topic that would lose partitions', async () => {
    await namespace.apply(topic('orders', { partitions: 1, paused: true }));
    await namespace.apply(topic('orders', { partitions: 1 }));
    const { message } = await namespace.condition('tmt/orders', 'UnsupportedChange');
    expect(message).toBe('spec.partitions is 1: a topic cannot lose partitions; set it to 2 or more.');
  });

  test('for a Pod field that only the API server can judge', async () => {
    await namespace.apply(cluster('odd', { pod: { affinity: { nodeAffinity: { requierd: {} } } } }));
    await namespace.condition('tmc/odd', 'Rejected', 'Ready', /requierd/);
    await until(async () => expect((await namespace.events('Rejected')).join()).toContain('requierd'));
  });

  test('for a zone that no broker is in', async () => {
    await namespace.apply(topic('far', { leaderZones: ['moon'] }));
    await namespace.condition('tmt/far', 'InvalidSpec', 'Ready', /^spec.leaderZones is \["moon"\]: .*"zone-\d"/);
  });
});

test('a second Topic for the same topic is told of the first', async () => {
  await namespace.apply(topic('twin', { topicName: 'orders' }));
  expect((await namespace.condition('tmt/twin', 'Conflict')).message).toMatch(/^The Topic orders already manages/);
});

test("a Cluster does not take over somebody else's object", async () => {
  const spec = { ports: [{ port: 80 }] };
  await namespace.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'shop-bootstrap' }, spec });
  await namespace.apply(cluster('shop'));
  expect((await namespace.condition('tmc/shop', 'NameTaken')).message).toMatch(/^The Service shop-bootstrap exists/);
  expect((await namespace.get<V1Service>('service/shop-bootstrap')).spec).toMatchObject(spec);
});

test('a paused Topic is left alone until the pause ends', async () => {
  const partitions = async (): Promise<number> =>
    (await new Brokers(namespace, 'events').partitions(0, 'orders')).length;
  await namespace.apply(topic('orders', { partitions: 3, paused: true }));
  await namespace.condition('tmt/orders', 'Paused');
  expect(await partitions()).toBe(2);
  await namespace.apply(topic('orders', { partitions: 3 }));
  await namespace.condition('tmt/orders', 'InSync');
  expect(await partitions()).toBe(3);
});

test('a token that is edited in place is rotated, unless no broker would start with it', async () => {
  const edit = (token: string) =>
    namespace.kubectl('patch', 'secret/events-admin-token', '-p', JSON.stringify({ stringData: { token } }));
  await edit('short');
  await namespace.condition('tmc/events', 'UnusableSecret', 'Ready', /at least 16 characters/);
  expect(await kubectlPlugin(namespace.name, 'topics list --cluster events')).toMatchObject({ status: 0 });
  await edit('a-token-of-our-own-choosing');
  await namespace.condition('tmc/events', 'Running');
  const { brokers } = await new Brokers(namespace, 'events').ask(0, (admin) => admin.survey());
  expect(brokers).toMatchObject([{ holdsNextSecret: false }]);
});

test('a keyring that is lost with its values is reported, and restarts nothing by itself', async () => {
  const { metadata } = await namespace.get('pod/events-0');
  await namespace.kubectl('delete', 'secret/events-cluster-secret', 'secret/events-keyring');
  await namespace.condition('tmc/events', 'SecretReplaced', 'Ready', /all at once: events-0\.$/);
  expect((await namespace.get('pod/events-0')).metadata).toMatchObject({ uid: metadata.uid });
});
