// This code beside the real release 0.1.0.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { nodeDisk } from '../../broker/process/node-disk.ts';
import { AlterClientQuotas } from '../../broker/protocol/messages/client-quotas.ts';
import { BrokerMap } from '../../kube/broker-map.ts';
import { advanceFormat } from '../../operator/cluster/format.ts';
import { eventually } from '../support/eventually.ts';
import { ask } from '../support/wire-client.ts';
import { contentsOf } from '../unit/formats/contents.ts';
import { buildRelease, COMMIT_OF_0_1_0 } from './earlier-release.ts';
import { IDS, MixedCluster } from './mixed-cluster.ts';
import { Pipeline } from './pipeline.ts';

const REFUSAL = 'has format 2, but this release reads only up to 1. Run the later release that wrote it.';
const current = join(import.meta.dirname, '../..');
let earlier: string;

beforeAll(() => {
  earlier = buildRelease(COMMIT_OF_0_1_0);
});

async function createCluster(): Promise<MixedCluster> {
  const cluster = await MixedCluster.create();
  onTestFinished(() => cluster.destroy());
  onTestFailed(() => console.error(cluster.output.slice(-20_000)));
  return cluster;
}

/** With the controller last, it controls brokers of the other release. With it first, the Lease changes hands in mid-roll. */
async function roll(cluster: MixedCluster, load: Pipeline, release: string, controller: 'first' | 'last') {
  const { controllerId } = await cluster.admin().cluster();
  const order = IDS.toSorted((a, b) => Number(a === controllerId) - Number(b === controllerId));
  for (const id of controller === 'last' ? order : order.toReversed()) {
    await cluster.stop(id);
    cluster.start(id, release);
    await cluster.untilHealthy();
    // So that the restarted broker leads and coordinates beside the others.
    await cluster.admin().electLeaders({ kind: 'preferred' });
    await load.untilFlowing();
  }
}

function volumeFormats(cluster: MixedCluster): string[] {
  return IDS.map((id) => readFileSync(join(cluster.volume(id), 'meta.properties'), 'utf8').split('\n')[0]);
}

/** What the operator makes of `spec.format: 2`, when it asks broker 0. */
async function operatorsVerdict(cluster: MixedCluster): Promise<string | undefined> {
  const admin = cluster.admin();
  const resource = { metadata: { name: 'events' }, spec: { format: 2 } };
  const view = { info: await admin.cluster(), brokers: await admin.brokers() };
  const context = { admins: { call: (_, ask) => ask(admin) }, caches: { brokerMapOf: BrokerMap.of } };
  return (await advanceFormat(context, resource, view))?.message;
}

test('under load, brokers roll from 0.1.0 and back, then on to format 2, which 0.1.0 refuses untouched', async () => {
  const cluster = await createCluster();
  for (const id of IDS) cluster.start(id, earlier);
  await cluster.untilHealthy();
  const load = await Pipeline.start(cluster);
  expect(await cluster.tidemark(current, 'format upgrade')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Release 0.1.0 reads only format 1. Upgrade brokers 0, 1 and 2 first.'),
  });
  expect(await operatorsVerdict(cluster)).toMatch(/^spec.format is 2: the image of events-0, .* is release 0\.1\.0/);

  await roll(cluster, load, current, 'last');
  expect(volumeFormats(cluster)).toEqual(Array(3).fill('tidemark.format=1'));
  // The store is served by this code, so 0.1.0 must be shown to open its files too.
  const { FileStore } = await import(join(earlier, 'dist/broker/store/adapters/file-store.js'));
  await FileStore.open(cluster.storeFolder);
  await roll(cluster, load, earlier, 'last');
  await roll(cluster, load, current, 'first');

  expect(await cluster.tidemark(current, 'format upgrade')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('The cluster now writes format 2.'),
  });
  expect(volumeFormats(cluster)).toEqual(Array(3).fill('tidemark.format=2'));
  await load.untilFlowing();
  expect(await cluster.tidemark(earlier, 'topics list')).toMatchObject({ status: 0 });
  // It reads the survey, which has grown.
  expect(await cluster.tidemark(earlier, 'status')).toMatchObject({ status: 0 });

  await cluster.stop(2);
  const volume = contentsOf(nodeDisk, cluster.volume(2));
  const refusing = cluster.start(2, earlier);
  await refusing.closed;
  expect([refusing.child.exitCode, refusing.output]).toEqual([
    1,
    expect.stringContaining(`meta.properties ${REFUSAL}`),
  ]);
  expect(contentsOf(nodeDisk, cluster.volume(2))).toEqual(volume);

  // With an empty volume, this release joins at the cluster's format.
  rmSync(cluster.volume(2), { recursive: true });
  cluster.start(2, current);
  await cluster.untilHealthy();
  await cluster.admin().electLeaders({ kind: 'preferred' });
  await load.untilFlowing();
  expect(volumeFormats(cluster)).toEqual(Array(3).fill('tidemark.format=2'));
  await load.expectExactlyOnce();

  await expectStoreLeftAlone(cluster);
});

/** With an empty volume and a free Lease, nothing but the store can tell 0.1.0 to keep out. */
async function expectStoreLeftAlone(cluster: MixedCluster): Promise<void> {
  for (const id of IDS) await cluster.stop(id);
  rmSync(cluster.volume(2), { recursive: true });
  const store = contentsOf(nodeDisk, cluster.storeFolder);
  const waiting = cluster.start(2, earlier);
  await eventually(() => waiting.output.includes(`lease tidemark-controller ${REFUSAL}`));
  expect((await cluster.admin(2).cluster()).servedBy.ready).toBe(false);
  await cluster.stop(2);
  expect(contentsOf(nodeDisk, cluster.storeFolder)).toEqual(store);
  expect(contentsOf(nodeDisk, cluster.volume(2))).toEqual({ [join(cluster.volume(2), '.lock')]: '' });

  const folder = contentsOf(nodeDisk, cluster.directory);
  expect(await cluster.tidemark(earlier, 'dev')).toMatchObject({ status: 1, stderr: expect.stringContaining(REFUSAL) });
  expect(contentsOf(nodeDisk, cluster.directory)).toEqual({ ...folder, [join(cluster.directory, '.lock')]: '' });
}

test.each([
  ['this release', 0],
  ['0.1.0', 2],
])('a new cluster with one broker of 0.1.0 forms at format 1 under %s, and stays there', async (_, controllerId) => {
  const cluster = await createCluster();
  const start = (id: number) => cluster.start(id, id === 2 ? earlier : current);
  const controller = start(controllerId);
  await eventually(() => controller.output.includes('took the Lease'));
  for (const id of IDS) if (id !== controllerId) start(id);
  await cluster.untilHealthy();
  expect(await cluster.admin().cluster()).toMatchObject({ controllerId, format: 1 });

  const refused = {
    status: 1,
    stderr: expect.stringContaining('Upgrade broker 2, which last ran an earlier release.'),
  };
  expect(await cluster.tidemark(current, 'format upgrade')).toMatchObject(refused);
  // A controller of 0.1.0 would store these, or pass them over and report success.
  const entity = [{ entityType: 'ip', entityName: '10.0.0.7' }];
  const entries = [{ entity, ops: [{ key: 'connection_creation_rate', value: 5 }] }];
  const port = Number(cluster.bootstrap.split(/[:,]/)[1]);
  expect((await ask(port, AlterClientQuotas, { entries })).entries[0].errorMessage).toContain('needs format 2');
  await expect(cluster.admin().putUser('ann', { quotas: { requestPercentage: 5 } })).rejects.toThrow('needs format 2');
  await expect(cluster.admin().changeLayout({ members: [0, 2] })).rejects.toThrow('Broker 2 runs release 0.1.0');
  await cluster.stop(2);
  expect(await operatorsVerdict(cluster)).toMatch(/^spec.format is 2: .* Upgrade broker 2/);
  expect(volumeFormats(cluster)).toEqual(Array(3).fill('tidemark.format=1'));
});

test('after a rollback, 0.1.0 takes a drained broker for a member, and drains no other', async () => {
  const cluster = await createCluster();
  const restart = async (release: string) => {
    for (const id of IDS) await cluster.stop(id);
    for (const id of IDS) cluster.start(id, release);
    await cluster.untilHealthy();
  };
  for (const id of IDS) cluster.start(id, id === 2 ? earlier : current);
  await cluster.untilHealthy();
  await restart(current);
  expect(await cluster.admin().changeLayout({ members: [0, 2] })).toMatchObject({ brokers: 2, leaving: [{ id: 1 }] });
  await restart(earlier);
  expect(await cluster.admin().layout()).toMatchObject({ brokers: 3, leaving: [] });
  await cluster.admin().changeLayout({ brokers: 4 });
  await restart(current);
  expect(await cluster.admin().layout()).toMatchObject({ brokers: 4, leaving: [] });
});

test('a broker that was down during the upgrade stays out as 0.1.0, and then joins as this release', async () => {
  const cluster = await createCluster();
  for (const id of IDS) cluster.start(id, id === 2 ? earlier : current);
  await cluster.untilHealthy();
  await cluster.stop(2);
  cluster.start(2, current);
  await cluster.untilHealthy();
  await cluster.stop(2);
  expect((await cluster.tidemark(current, 'format upgrade')).stdout).toContain('No answer came from broker 2.');

  const waiting = cluster.start(2, earlier);
  await eventually(() => waiting.output.includes(REFUSAL));
  await cluster.stop(2);
  expect((await cluster.admin().format()).brokers[2]).toEqual({ id: 2, newestFormat: 2 });
  cluster.start(2, current);
  await cluster.untilHealthy();
  await eventually(() => expect(volumeFormats(cluster)).toEqual(Array(3).fill('tidemark.format=2')));
});
