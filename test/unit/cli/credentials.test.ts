import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ownPodTarget } from '../../../cli/connect/own-pod.ts';
import { usersAllowed } from '../../../cli/connect/user-resources.ts';
import { clusterSchema } from '../../../crds/cluster.ts';
import { listenersOf } from '../../../crds/listeners.ts';
import { userSchema } from '../../../crds/user.ts';
import { listenersOfPod, START_PLAN_VARIABLE } from '../../../kube/start-plan.ts';
import { configFiles } from '../../../operator/cluster/broker-properties.ts';
import { podSecurity } from '../../../operator/cluster/listeners/security.ts';
import { MAP } from '../operator/desired.ts';

const specOf = (change: object) => clusterSchema.shape.spec.parse({ brokers: 3, storage: { size: '1Gi' }, ...change });
const planOf = (change: object) => JSON.stringify(podSecurity('events', specOf(change)).plan);
const outside = (authentication: string) => ({ external: { type: 'NodePort', authentication } });

test.each([
  {},
  { authentication: 'Scram', ...outside('None') },
  { tls: {}, ...outside('Certificate') },
  { tls: { secretName: 'own' }, authentication: 'Certificate', ...outside('Scram') },
  { tls: { externalSecretName: 'public' }, authentication: 'Scram', ...outside('None') },
])('a Pod tells what its listeners speak though its Cluster is ahead of it, for %j', (change) => {
  const env = [{ name: START_PLAN_VARIABLE, value: planOf(change) }];
  const pod = { spec: { containers: [{ name: 'sidecar' }, { name: 'broker', env }] } };
  const served = listenersOf(specOf(change)).map(({ field, expose, ...rest }) => rest);
  expect(listenersOfPod(pod, specOf({ authentication: 'Scram', tls: {} }))).toMatchObject(
    JSON.parse(JSON.stringify(served)),
  );
  expect(listenersOfPod({}, specOf(change))).toMatchObject(served);
});

test("in a broker's Pod the cluster is its own, unless another is named", async () => {
  const mounts = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(mounts, { recursive: true }));
  const env = {
    POD_NAME: 'events-1',
    BROKER_DOMAIN: 'brokers',
    [START_PLAN_VARIABLE]: planOf({ tls: { secretName: 'own' } }),
  };
  expect(ownPodTarget({}, env, mounts)).toBeUndefined();
  const files = {
    'config/broker.properties': configFiles({ name: 'events', namespace: 'shop' }, MAP.placesIn('default', 2), {})[
      'broker.properties'
    ],
    'tls/ca.crt': "the operator's",
    'client-tls/ca.crt': "the company's",
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(mounts, name)));
    writeFileSync(join(mounts, name), content);
  }
  const target = ownPodTarget({ cluster: 'events', namespace: 'shop' }, env, mounts);
  expect(await target.adminEndpoints()).toMatchObject([
    { url: 'https://127.0.0.1:9644', tls: { ca: "the operator's", servername: 'events-1.brokers' } },
    { url: 'https://events-0.brokers:9644' },
  ]);
  expect(await (await target.kafkaRoute({})).security.trust()).toBe("the company's");
  for (const other of ['cluster', 'namespace', 'context', 'kubeconfig']) {
    expect(ownPodTarget({ [other]: 'other' }, env, mounts)).toBeUndefined();
  }
});

test('the Users that would do are those whose ACLs allow it', () => {
  const topic = (resourceName: string, more = {}) => ({
    resourceType: 'Topic',
    resourceName,
    operations: ['Read'],
    ...more,
  });
  const specs = {
    outside: { listener: 'External', acls: [topic('orders')] },
    all: { acls: [topic('*', { operations: ['All'] }), { ...topic('audit'), resourceType: 'Group' }] },
    prefixed: { acls: [topic('ord', { patternType: 'Prefixed' })] },
    literal: { acls: [topic('ord')] },
    writer: { acls: [topic('orders', { operations: ['Write'] })] },
    denied: { acls: [topic('*'), topic('orders', { permission: 'Deny' })] },
    elsewhere: { acls: [topic('orders', { host: '10.0.0.1' })] },
  };
  const users = Object.entries(specs).map(([name, spec]) => ({
    metadata: { name },
    spec: userSchema.shape.spec.parse({ cluster: 'events', ...spec }),
  }));
  expect(usersAllowed(users, { topic: 'orders', operation: 'Read' })).toEqual(['all', 'prefixed', 'outside']);
  expect(usersAllowed(users, { topic: 'orders', operation: 'Write' })).toEqual(['all', 'writer']);
  expect(usersAllowed(users, { topic: 'orders', operation: 'Read', group: 'audit' })).toEqual(['all']);
});
