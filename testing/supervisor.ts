// The process that runs one test cluster, and clears it away when the test's process says so or is gone.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HOST } from '../local/layout.ts';
import { LocalCluster } from '../local/local-cluster.ts';
import type { Answer, Call, Request, Started } from './messages.ts';
import { readOptions } from './options.ts';

/** Production's values make a test wait, and a test has no use for them. */
const DEFAULTS = {
  'group.initial.rebalance.delay.ms': '0',
  'group.consumer.assignment.interval.ms': '0',
  'offsets.topic.num.partitions': '3',
  'transaction.state.log.num.partitions': '3',
};

const directory = mkdtempSync(join(tmpdir(), 'tidemark-'));
let running: LocalCluster | undefined;
/** They hold the ports of stopped brokers, which another test's cluster could otherwise be given. */
const placeholders = new Map<number, Server[]>();
/** By broker id, its last stop or start. The next waits for it. */
const lastChanges = new Map<number, Promise<unknown>>();

async function start(options: unknown): Promise<Started> {
  const notes: string[] = [];
  const cluster = new LocalCluster({
    ...(await readOptions(options)),
    directory,
    port: 0,
    adminPort: 0,
    defaults: DEFAULTS,
    onNote: (note) => notes.push(note),
    onChange: (change) => notes.push(change),
    onExit: (id, how) => console.error(`Broker ${id} ${how}.`),
  });
  running = cluster;
  const users = await cluster.start();
  return { directory, brokers: cluster.addresses('CLIENT'), notes, loginBrokers: cluster.addresses('USERS'), users };
}

async function stopBroker(cluster: LocalCluster, id: number, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
  await cluster.stopBroker(id, signal);
  if (placeholders.has(id)) return;
  const hold = (port: number): Server => createServer((socket) => socket.resetAndDestroy()).listen(port, HOST);
  const servers = Object.values(cluster.portsOf(id)).map(hold);
  placeholders.set(id, servers);
  await Promise.all(servers.map((server) => once(server, 'listening')));
}

async function startBroker(cluster: LocalCluster, id: number): Promise<void> {
  for (const server of placeholders.get(id) ?? []) server.close();
  placeholders.delete(id);
  await cluster.startBroker(id);
}

async function carryOut(request: Request): Promise<Started | undefined> {
  if (request.action === 'start') return start(request.options);
  const { action, id } = request;
  const cluster = running as LocalCluster;
  const change = (): Promise<void> =>
    action === 'startBroker'
      ? startBroker(cluster, id)
      : stopBroker(cluster, id, action === 'killBroker' ? 'SIGKILL' : 'SIGTERM');
  const done = (lastChanges.get(id) ?? Promise.resolve()).then(change, change);
  lastChanges.set(id, done);
  await done;
  return undefined;
}

async function clearAway(): Promise<void> {
  await running?.stop('SIGKILL');
  // A write of the store may still be under way.
  rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  process.exit(0);
}

process.on('message', async (message: Call | 'stop') => {
  if (message === 'stop') return clearAway();
  const answer = await carryOut(message.request).then(
    (result) => ({ result }),
    (error: Error) => ({ error: error.message }),
  );
  process.send?.({ serial: message.serial, ...answer } satisfies Answer, undefined, {}, () => undefined);
});
for (const event of ['disconnect', 'SIGTERM', 'SIGINT', 'SIGHUP']) process.on(event, clearAway);
if (!process.connected) await clearAway();
