// Starts and stops brokers in this process, and prints what each case has left behind.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeSealed } from '../../broker/files/sealed-file.ts';
import { CHECKPOINT_FILE } from '../../broker/log/files/file-names.ts';
import { PARTS } from '../../broker/parts.ts';
import { nodeDisk } from '../../broker/process/node-disk.ts';
import { runBroker } from '../../broker/process/run-broker.ts';
import { readOrCreateSecret } from '../../broker/process/secret-file.ts';
import { NEWEST_FORMAT, NewerFormatError } from '../../broker/protocol/formats.ts';
import { CreateTopics } from '../../broker/protocol/messages/create-topics.ts';
import { FindCoordinator } from '../../broker/protocol/messages/find-coordinator.ts';
import { Produce } from '../../broker/protocol/messages/produce.ts';
import { parseBrokerConfig } from '../../broker/settings/broker-config.ts';
import { FileStore } from '../../broker/store/adapters/file-store.ts';
import { serveStore } from '../../broker/store/adapters/store-server.ts';
import { batchOf } from '../support/batches.ts';
import { eventually } from '../support/eventually.ts';
import { freePortRange } from '../support/free-ports.ts';
import { WireClient } from '../support/wire-client.ts';

const LISTENERS = ['CLIENT', 'OTHER', 'PEER', 'ADMIN'];
const folder = mkdtempSync(join(tmpdir(), 'tidemark-one-process-'));
const firstPort = await freePortRange(3 * LISTENERS.length);
const portOf = (id: number, listener: string) => firstPort + id * LISTENERS.length + LISTENERS.indexOf(listener);

function configOf(id: number, settings: Record<string, string> = { 'log.dirs': join(folder, 'alone') }) {
  const listeners = LISTENERS.map((name) => `${name}://127.0.0.1:${portOf(id, name)}`).join(',');
  const config = parseBrokerConfig({ 'node.id': String(id), listeners, 'log.level': 'error', ...settings });
  assert(config.ok, config.message);
  return config.value;
}

function openDescriptors(): string[] {
  return readdirSync('/proc/self/fd').flatMap((descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`);
    } catch {
      // That of the listing itself.
      return [];
    }
  });
}

const before = openDescriptors();

/** Sockets close over a few turns of the loop, so it waits for that. */
async function leftBehind(): Promise<string[]> {
  const timers = () => process.getActiveResourcesInfo().filter((type) => type === 'Timeout');
  const opened = () =>
    openDescriptors().filter((path) => !before.includes(path) && (path.startsWith(folder) || /^socket:/.test(path)));
  await eventually(() => timers().length + opened().length === 0, 3000).catch(() => {});
  return [...timers(), ...opened()];
}

async function threeBrokers(): Promise<void> {
  const secretFile = join(folder, 'secret');
  const store = await serveStore(await FileStore.open(join(folder, 'store')), await readOrCreateSecret(secretFile));
  const shared = {
    'cluster.brokers': '3',
    'store.type': 'http',
    'store.url': store.url,
    'cluster.secret.file': secretFile,
  };
  const brokers = await Promise.all(
    [0, 1, 2].map((id) => runBroker(configOf(id, { ...shared, 'log.dirs': join(folder, `broker-${id}`) }))),
  );
  for (const broker of brokers) await broker.untilReady();
  const client = await WireClient.connect(portOf(0, 'CLIENT'));
  const topic = { name: 'orders', numPartitions: -1, replicationFactor: -1, assignments: [{ brokerIds: [0, 1, 2] }] };
  await client.send(CreateTopics, { topics: [topic], timeoutMs: 30_000 });
  const topicData = [{ name: 'orders', partitionData: [{ index: 0, records: batchOf(['a']) }] }];
  await eventually(async () => {
    const { responses } = await client.send(Produce, { acks: -1, timeoutMs: 30_000, topicData }, 9);
    return responses[0].partitionResponses[0].errorCode === 0;
  });
  for (const keyType of [0, 1]) {
    await eventually(async () => (await client.send(FindCoordinator, { key: 'k', keyType }, 3)).errorCode === 0);
  }
  for (const broker of brokers) await broker.stop();
  await client.closed;
  store.close();
}

async function busyPort(listener: string): Promise<void> {
  const occupant = createServer().listen(portOf(0, listener), '127.0.0.1');
  await once(occupant, 'listening');
  await assert.rejects(runBroker(configOf(0)), /EADDRINUSE/);
  occupant.close();
}

/** As after a crash, so that the other logs' files are open by the time of the refusal. */
async function laterLog(): Promise<void> {
  const directory = join(folder, 'broker-0');
  for (const name of readdirSync(directory)) if (name.includes('clean')) rmSync(join(directory, name));
  rmSync(join(directory, 'orders-0', CHECKPOINT_FILE));
  mkdirSync(join(directory, 'unreadable-0'));
  await writeSealed(nodeDisk, () => join(directory, 'unreadable-0', CHECKPOINT_FILE), NEWEST_FORMAT + 1, {});
  await assert.rejects(runBroker(configOf(0, { 'log.dirs': directory })), NewerFormatError);
}

const failing = { name: 'failing', start: () => Promise.reject(new Error('it cannot start')) };
const cases = {
  'three brokers': threeBrokers,
  'a busy PEER port': () => busyPort('PEER'),
  'a busy OTHER port': () => busyPort('OTHER'),
  'a busy ADMIN port': () => busyPort('ADMIN'),
  'a log of a later release': laterLog,
  'a part that fails': () =>
    assert.rejects(runBroker(configOf(0), PARTS.parts.toSpliced(-1, 0, failing)), /cannot start/),
};
const left: Record<string, string[]> = {};
try {
  for (const [name, run] of Object.entries(cases)) {
    await run();
    left[name] = await leftBehind();
  }
} finally {
  rmSync(folder, { recursive: true });
}
console.log(JSON.stringify(left));
