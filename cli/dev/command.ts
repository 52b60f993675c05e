import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AdminClient } from '../../admin-api/client.ts';
import type { ClusterInfo } from '../../admin-api/contract.ts';
import { applyTopic } from '../../apply/topic.ts';
import { slowPathsNotice } from '../../broker/addon/slow-paths.ts';
import { lockDirectory } from '../../broker/process/directory-lock.ts';
import { readOrCreateSecret } from '../../broker/process/secret-file.ts';
import { formatProperties } from '../../broker/settings/properties.ts';
import { FileStore } from '../../broker/store/adapters/file-store.ts';
import { serveStore } from '../../broker/store/adapters/store-server.ts';
import { describeProblems } from '../../crds/problems.ts';
import { brokerConfigFile, type DevOptions, Layout } from '../../local/layout.ts';
import { localTarget } from '../connect/local.ts';
import { whenAskedToStop } from '../terminal/signals.ts';
import { settingsToKeep } from './kept-settings.ts';
import { readResources, type TopicResource } from './resource-files.ts';
import { SupervisedBroker } from './supervised-broker.ts';

const POLL_MS = 25;
/** Partitions that stay offline or out of sync for longer need attention, which needs a running cluster. */
const HEALTH_WAIT_MS = 10_000;

export async function dev(options: DevOptions): Promise<void> {
  const layout = new Layout(options);
  const { topics, clusterSettings } = readResources(options.filename ?? []);
  lockDirectory(layout.directory);
  const notice = slowPathsNotice();
  if (notice !== undefined) console.error(notice);
  const askedToStop = whenAskedToStop();
  const token = await readOrCreateSecret(layout.tokenFile);
  const secret = await readOrCreateSecret(layout.secretFile);
  const store = await serveStore(await FileStore.open(join(layout.directory, 'store')), secret);

  const kept = settingsToKeep(layout.directory, layout.settings(0, store.url), clusterSettings);

  let failStart: ((error: Error) => void) | undefined;
  const startFailed = new Promise<never>((_, reject) => {
    failStart = reject;
  });
  const brokers = layout.ids.map((id) => {
    const configFile = brokerConfigFile(layout.directory, id);
    mkdirSync(layout.folder(id), { recursive: true });
    writeFileSync(configFile, formatProperties({ ...layout.settings(id, store.url), ...kept }));
    const broker = new SupervisedBroker(configFile, (how) => {
      if (failStart !== undefined) return failStart(new Error(`broker ${id} ${how} while the cluster was starting`));
      console.log(`Broker ${id} ${how}. ${options.restart ? 'Restarting it.' : 'It stays down.'}`);
      if (options.restart) broker.restartSoon();
    });
    return broker;
  });

  const endpoints = (await localTarget(layout.directory, '').adminEndpoints()).slice(0, layout.ids.length);
  const admins = endpoints.map(({ url, tls }) => new AdminClient({ url, token, ...tls }));
  const serve = async (): Promise<void> => {
    for (const broker of brokers) broker.start();
    await prepare(admins, topics);
    failStart = undefined;
    console.log(`Tidemark is ready: bootstrap ${layout.bootstrap}, admin ${endpoints[0]?.url}`);
    await askedToStop;
  };
  await Promise.race([serve(), startFailed, askedToStop]).finally(() =>
    Promise.all(brokers.map((each) => each.stop())),
  );
  process.exit(0);
}

async function prepare(admins: readonly AdminClient[], topics: readonly TopicResource[]): Promise<void> {
  const [first] = admins;
  if (first === undefined) return;
  await untilAll(admins, ({ servedBy, brokers }) => servedBy.ready && brokers.active >= admins.length);
  for (const { topic, source } of topics) {
    const result = await applyTopic(first, topic);
    if (result.action === 'refuse') throw new Error(`${source}: ${describeProblems(result.problems)}`);
    for (const change of result.changes) console.log(`Topic ${result.topic.name}: ${change}`);
    if (result.kept.length > 0) console.error(`${source}: ${describeProblems(result.kept)}`);
  }
  const { metadataVersion } = await first.cluster();
  const deadlineMs = performance.now() + HEALTH_WAIT_MS;
  await untilAll(admins, (cluster) => {
    const isHealthy = cluster.partitions.offline + cluster.partitions.underReplicated === 0;
    return cluster.metadataVersion >= metadataVersion && (isHealthy || performance.now() > deadlineMs);
  });
}

async function untilAll(admins: readonly AdminClient[], holds: (cluster: ClusterInfo) => boolean): Promise<void> {
  for (const admin of admins) while (!(await admin.cluster().then(holds, () => false))) await sleep(POLL_MS);
}
