import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { loopWatch } from '../admin/metrics/loop-watch.ts';
import { Broker } from '../broker.ts';
import { systemClock } from '../host/clock.ts';
import type { Logger } from '../host/logger.ts';
import { strangersWithin } from '../host/network.ts';
import { systemRandom } from '../host/random.ts';
import { Scheduler } from '../host/scheduler.ts';
import { createNodeNetwork } from '../net/node-network.ts';
import { UdpPulses } from '../net/udp-pulses.ts';
import type { BrokerOptions } from '../options.ts';
import { PARTS } from '../parts.ts';
import { codecThreads } from '../protocol/records/off-loop.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';
import { FileStore, replaceFile } from '../store/adapters/file-store.ts';
import { HttpStore } from '../store/adapters/http-store.ts';
import { KubernetesStore, podAccess } from '../store/adapters/kubernetes-store.ts';
import type { ObjectStore } from '../store/object-store.ts';
import { openAdminPort } from './admin-port.ts';
import { CertificateFiles } from './certificate-files.ts';
import { descriptorsWithin, readDescriptorLimit } from './descriptor-limit.ts';
import { lockDirectory } from './directory-lock.ts';
import { measuredClock } from './measured-clock.ts';
import { budgetWithin, economizeWithin, readMemoryLimits } from './memory-limits.ts';
import { nodeDisk } from './node-disk.ts';
import { newSecret, readOrCreateSecret, readSecret, readSecretBeside } from './secret-file.ts';

const READY_POLL_MS = 10;

export interface RunningBroker {
  readonly adminPort: number;
  untilReady(): Promise<void>;
  stop(): Promise<void>;
}

/**
 * Starts a broker on this machine's clock, disk and network, with its admin port. Once it has stopped, or failed to
 * start, it holds no port, file or timer, so that one process can run many.
 */
export async function runBroker(config: BrokerConfig, parts = PARTS.parts): Promise<RunningBroker> {
  const directory = config['log.dirs'];
  const logger = pino({ level: config['log.level'], base: { node: config['node.id'] } });
  const releases = [lockDirectory(directory)];
  const releaseAll = (): void => {
    for (const release of releases.splice(0).reverse()) release();
  };
  let broker: Broker;
  let adminPort: number;
  try {
    if (config['pid.file'] !== null) await replaceFile(config['pid.file'], `${process.pid}\n`, false);
    broker = new Broker(await optionsOf(config, logger, releases), parts);
    adminPort = (await broker.start()).adminPort as number;
  } catch (error) {
    releaseAll();
    throw error;
  }
  logger.info({ directory, advertised: config.explicit['advertised.listeners'] }, 'started');
  return {
    adminPort,
    async untilReady(): Promise<void> {
      while (!broker.readiness().ready) await sleep(READY_POLL_MS);
    },
    async stop(): Promise<void> {
      await broker.stop().finally(releaseAll);
      logger.info({}, 'stopped');
      await new Promise((resolve) => logger.flush(resolve));
    },
  };
}

/** It adds to `releases` what closes each thing that it opens. */
async function optionsOf(config: BrokerConfig, logger: Logger, releases: (() => void)[]): Promise<BrokerOptions> {
  const secret = await clusterSecret(config);
  const tokenFile = config['admin.token.file'];
  const token =
    tokenFile === null ? await readOrCreateSecret(join(config['log.dirs'], 'admin.token')) : readSecret(tokenFile);
  const nextSecret = readSecretBeside(config['cluster.secret.file'], 'next');
  const nextToken = readSecretBeside(tokenFile, 'next');
  const memoryLimits = readMemoryLimits(config['memory.max.bytes']);
  economizeWithin(memoryLimits);
  const memory = budgetWithin(memoryLimits);
  codecThreads.account ??= memory.accounts.decompression;
  const descriptors = descriptorsWithin(readDescriptorLimit());
  const scheduler = new Scheduler(systemClock);
  releases.push(
    loopWatch().observe({ times: scheduler.times, onLongTurn: (turn) => scheduler.longTurns.note(turn, logger) }),
  );
  const network = createNodeNetwork({
    scheduler,
    memory,
    maxPeerHandshakes: strangersWithin(descriptors),
    maxBufferedBytes: config['queued.max.request.bytes'],
    maxUnsentBytes: config['queued.max.response.bytes'],
    stallMs: config['socket.request.stall.ms'],
    logger,
  });
  return {
    config,
    machine: {
      clock: measuredClock(systemClock, scheduler),
      random: systemRandom,
      disk: nodeDisk,
      network,
      pulses: new UdpPulses(),
      logger,
      scheduler,
      memory,
      descriptors,
    },
    certificates: await openCertificates(config, logger, releases),
    objects: await openObjectStore(config, secret),
    secrets: nextSecret === undefined ? [secret] : [secret, nextSecret],
    seed: readSecretBeside(config['cluster.secret.file'], 'seed'),
    isRotating: (nextSecret ?? nextToken) !== undefined,
    cacheBytes: memoryLimits.processBytes / 4,
    openAdminPort: (context) => openAdminPort(context, nextToken === undefined ? [token] : [token, nextToken]),
  };
}

/** Listeners that name the same files share them. */
async function openCertificates(
  config: BrokerConfig,
  logger: Logger,
  releases: (() => void)[],
): Promise<Map<string, CertificateFiles>> {
  const byPaths = new Map<string, CertificateFiles>();
  const byListener = new Map<string, CertificateFiles>();
  for (const [name, { certificate }] of config.security) {
    if (certificate === undefined) continue;
    const paths = JSON.stringify(certificate);
    const servesPeers = paths === JSON.stringify(config.security.get('PEER')?.certificate);
    const files = byPaths.get(paths) ?? (await CertificateFiles.open(certificate, logger, servesPeers));
    releases.push(() => files.close());
    byPaths.set(paths, files);
    byListener.set(name, files);
  }
  return byListener;
}

async function clusterSecret(config: BrokerConfig): Promise<string> {
  const path = config['cluster.secret.file'];
  if (path !== null) return readSecret(path);
  // Unknown users' salts come from it, and would stand out if they changed with each start.
  const hasLogins = [...config.security.values()].some(({ mechanisms }) => mechanisms.length > 0);
  const keptIn = join(config['log.dirs'], 'cluster.secret');
  if (config['store.type'] === 'file') return hasLogins ? readOrCreateSecret(keptIn) : newSecret();
  throw new Error(`store.type is ${config['store.type']}, so cluster.secret.file must be set`);
}

async function openObjectStore(config: BrokerConfig, secret: string): Promise<ObjectStore> {
  const url = config['store.url'];
  switch (config['store.type']) {
    case 'kubernetes':
      return new KubernetesStore(config['cluster.name'], podAccess(url, config['store.namespace']));
    case 'http':
      if (url === null) throw new Error('store.type is http, so store.url must be set');
      return new HttpStore(url, secret);
    case 'file':
      if (config['cluster.brokers'] > 1) throw new Error('store.type is file, which serves one broker only');
      return FileStore.open(join(config['log.dirs'], '.store'));
  }
}
