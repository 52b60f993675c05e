import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { DEFAULT_PORTS } from '../broker/settings/broker-config.ts';
import { KubeApi, loadKubeConfig } from '../kube/api.ts';
import { watchedNamespaces } from '../kube/names.ts';
import { Caches } from './caches.ts';
import { AdminConnections } from './cluster/admin-connections.ts';
import type { NetworkAccess } from './cluster/network-policy.ts';
import { mayEvict } from './eviction/may-evict.ts';
import { serveEvictionWebhook, WEBHOOK_PORT } from './eviction/webhook.ts';
import { OperatorMetrics } from './metrics/operator-metrics.ts';
import { MonitorCopies } from './monitor-copies.ts';
import { Reconcilers } from './reconcilers.ts';
import { Election } from './runtime/election.ts';

const LEASE_NAME = 'tidemark-operator';
const SYNC_POLL_MS = 100;
/** The API server goes on calling a replica that stops, until its Service has left it out. */
const LEAVE_SERVICE_MS = 3000;

export interface OperatorOptions {
  /** The brokers' image, for a Cluster that names none. */
  readonly image: string;
  /** Secrets, in each Cluster's namespace, with which brokers' images are pulled. */
  readonly imagePullSecrets?: readonly string[];
  /** Where the operator's own Lease is. By default the Pod's namespace, or the kubeconfig's. */
  readonly namespace?: string;
  /** The DNS suffix of Services. By default cluster.local. */
  readonly clusterDomain?: string;
  /** Serves /metrics, /healthz and /readyz. By default 9644. */
  readonly adminPort?: number;
  readonly logLevel?: string;
}

export interface RunningOperator {
  /** Finishes the work in progress and releases the Lease. */
  stop(): Promise<void>;
}

/** Starts one replica. All replicas watch, so that any can take over at once; the one with the Lease reconciles. */
export async function runOperator(options: OperatorOptions): Promise<RunningOperator> {
  const { image, imagePullSecrets = [], clusterDomain = 'cluster.local' } = options;
  const log = pino({ level: options.logLevel ?? 'info', base: undefined });
  const config = loadKubeConfig();
  const namespace = options.namespace ?? config.getContextObject(config.getCurrentContext())?.namespace ?? 'default';
  const api = new KubeApi(config);
  const { namespaces, networkAccess, certificateFolder, monitors } = chartSettings(process.env);
  const caches = new Caches(api, log, namespaces);
  const admins = new AdminConnections(api, caches);
  const metrics = new OperatorMetrics();
  const defaults = { image, imagePullSecrets, clusterDomain, networkAccess };
  const reconcilers = new Reconcilers({ api, caches, admins, defaults, metrics, log });
  const workers = [
    reconcilers,
    ...(monitors ? [new MonitorCopies({ api, caches, log }, { namespace, name: monitors })] : []),
  ];
  const resume = (): void => {
    for (const worker of workers) worker.resume();
  };
  const pause = async (): Promise<void> => void (await Promise.all(workers.map((worker) => worker.pause())));

  let election: Election | undefined;
  metrics.watchCaches(caches.all);
  const whyUnready = (): string | undefined => {
    if (election === undefined) return 'still listing resources';
    if (caches.servesAny()) return undefined;
    const stale = caches.all.filter((cache) => cache.staleMs !== undefined).map(({ kind }) => kind);
    return `these caches are stale: ${stale.join(', ')}`;
  };
  const server = await serveAdmin(options.adminPort ?? DEFAULT_PORTS.ADMIN, metrics, whyUnready);
  const webhook =
    certificateFolder &&
    (await serveEvictionWebhook({
      ...{ port: WEBHOOK_PORT, certificateFolder, log },
      mayEvict: async (pod) =>
        caches.areCurrent(pod.namespace)
          ? mayEvict({ api, caches, admins }, pod)
          : { mayStop: false, reason: `the operator is ${election ? 'listing its resources again' : 'starting'}` },
    }));
  for (const informer of caches.all) informer.start();
  const syncing = setInterval(() => {
    if (!caches.servesAny()) return;
    clearInterval(syncing);
    const onChange = (leading: boolean): void => (leading ? resume() : void pause());
    election = new Election({ api, log, lease: { namespace, name: LEASE_NAME }, identity: hostname(), onChange });
  }, SYNC_POLL_MS);

  return {
    async stop(): Promise<void> {
      clearInterval(syncing);
      await election?.stop(pause);
      if (webhook) await sleep(LEAVE_SERVICE_MS).then(() => once(webhook.close(), 'close'));
      for (const informer of caches.all) informer.stop();
      admins.close();
      server.close();
    },
  };
}

/** What must agree with the Roles, the NetworkPolicy, the webhook and the monitors that the chart makes. */
interface ChartSettings {
  readonly namespaces: string[];
  readonly networkAccess: NetworkAccess | undefined;
  readonly certificateFolder: string | undefined;
  readonly monitors: string | undefined;
}

function chartSettings(env: NodeJS.ProcessEnv): ChartSettings {
  return {
    certificateFolder: env.TIDEMARK_WEBHOOK_CERTIFICATE,
    monitors: env.TIDEMARK_MONITORS,
    namespaces: watchedNamespaces(env),
    networkAccess: env.TIDEMARK_NETWORK_POLICY ? JSON.parse(env.TIDEMARK_NETWORK_POLICY) : undefined,
  };
}

async function serveAdmin(
  port: number,
  metrics: OperatorMetrics,
  whyUnready: () => string | undefined,
): Promise<Server> {
  const server = createServer(async (request, response) => {
    if (request.url === '/metrics') response.setHeader('Content-Type', metrics.contentType).end(await metrics.render());
    else if (request.url === '/healthz') response.end('ok\n');
    else if (request.url !== '/readyz') response.writeHead(404).end();
    else {
      const reason = whyUnready();
      response.writeHead(reason === undefined ? 200 : 503).end(`${reason ?? 'ok'}\n`);
    }
  });
  await once(server.listen(port), 'listening');
  return server;
}
