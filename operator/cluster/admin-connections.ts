import type { V1Pod } from '@kubernetes/client-node';
import { AdminClient, type AdminClientOptions, AdminError } from '../../broker/admin/client.ts';
import type { ClusterInfo } from '../../broker/admin/contract.ts';
import { formatAddress } from '../../broker/host/network.ts';
import { DEFAULT_PORTS } from '../../broker/metadata/broker-config.ts';
import type { Caches } from '../caches.ts';
import type { KubeApi } from '../kube/api.ts';
import { keyOf, type ObjectName } from '../kube/objects.ts';
import { names } from './names.ts';
import { isReady } from './pod-state.ts';
import { readAdminToken, readTrust } from './secrets.ts';
import { servesTls } from './security.ts';

const TIMEOUT_MS = 5000;

interface Connection {
  readonly url: string;
  /** Undefined once it has failed. */
  client: AdminClient | undefined;
}

/**
 * Keeps to one broker of each cluster, so that the operator reads its own writes, and moves on when that one fails.
 * It dials Pod IPs: a Service would hide the brokers that are not ready, and only they can say why.
 */
export class AdminConnections {
  readonly #api: KubeApi;
  readonly #caches: Caches;
  readonly #byCluster = new Map<string, Connection>();

  constructor(api: KubeApi, caches: Caches) {
    this.#api = api;
    this.#caches = caches;
  }

  /**
   * Rejects with an `AdminError` if there is no broker to ask. `use` may run twice: one broker's failure is not the
   * cluster's, and should not show in a status.
   */
  async call<Result>(cluster: ObjectName, use: (admin: AdminClient) => Promise<Result>): Promise<Result> {
    try {
      return await this.#attempt(cluster, use);
    } catch (error) {
      if (!isBrokersFault(error)) throw error;
      return this.#attempt(cluster, use);
    }
  }

  /** What each running broker knows, registered or not. Undefined for one that does not answer. */
  async askEach(cluster: ObjectName): Promise<(ClusterInfo | undefined)[]> {
    const urls = adminUrls(this.#running(cluster));
    const token = urls.length === 0 ? '' : ((await readAdminToken(this.#api, cluster)) ?? '');
    const ca = urls.some(isSecure) ? await readTrust(this.#api, cluster) : undefined;
    const ask = async (url: string): Promise<ClusterInfo | undefined> => {
      if (isSecure(url) && !ca) return undefined;
      const client = dial(cluster, { url, token, ca });
      const info = await client.cluster().catch(() => undefined);
      client.close();
      return info;
    };
    return Promise.all(urls.map(ask));
  }

  forget(cluster: ObjectName): void {
    drop(this.#byCluster.get(keyOf(cluster)));
    this.#byCluster.delete(keyOf(cluster));
  }

  close(): void {
    for (const connection of this.#byCluster.values()) drop(connection);
  }

  async #attempt<Result>(cluster: ObjectName, use: (admin: AdminClient) => Promise<Result>): Promise<Result> {
    const connection = await this.#connect(cluster);
    const { client } = connection;
    if (client === undefined) throw new AdminError('UNREACHABLE', 'the connection was lost');
    try {
      return await use(client);
    } catch (error) {
      if (isBrokersFault(error)) drop(connection);
      throw error;
    }
  }

  async #connect(cluster: ObjectName): Promise<Connection> {
    const key = keyOf(cluster);
    const urls = preferredUrls(this.#running(cluster));
    const last = this.#byCluster.get(key);
    if (last?.client !== undefined && urls.includes(last.url)) return last;

    const url = urls[(urls.indexOf(last?.url ?? '') + 1) % urls.length];
    if (url === undefined) throw new AdminError('UNREACHABLE', 'no broker is running');
    const token = await readAdminToken(this.#api, cluster);
    if (!token) throw new AdminError('UNAUTHORIZED', 'the Secret with the admin token is missing');
    const ca = isSecure(url) ? await readTrust(this.#api, cluster) : undefined;
    if (isSecure(url) && !ca) throw new AdminError('UNREACHABLE', 'the ConfigMap with the CA is missing');
    const current = this.#byCluster.get(key);
    if (current !== undefined && current !== last) return current;

    drop(last);
    const connection = { url, client: dial(cluster, { url, token, ca }) };
    this.#byCluster.set(key, connection);
    return connection;
  }

  #running(cluster: ObjectName): V1Pod[] {
    return this.#caches.podsOf(cluster).filter(({ status }) => status?.phase === 'Running');
  }
}

/** Those of the ready brokers, or if there are none, of the running ones. If any of these speaks TLS, only such. */
export function preferredUrls(running: readonly V1Pod[]): string[] {
  const ready = running.filter(isReady);
  const urls = adminUrls(ready.length > 0 ? ready : running);
  return urls.some(isSecure) ? urls.filter(isSecure) : urls;
}

function adminUrls(pods: readonly V1Pod[]): string[] {
  const urlOf = (pod: V1Pod, host: string): string =>
    `${servesTls(pod) ? 'https' : 'http'}://${formatAddress({ host, port: DEFAULT_PORTS.ADMIN })}`;
  return pods.flatMap((pod) => (pod.status?.podIP ? urlOf(pod, pod.status.podIP) : [])).sort();
}

function isSecure(url: string): boolean {
  return url.startsWith('https:');
}

function dial({ name, namespace }: ObjectName, options: AdminClientOptions): AdminClient {
  const servername = `${names.bootstrapService(name)}.${namespace}.svc`;
  return new AdminClient({ ...options, servername, timeoutMs: TIMEOUT_MS });
}

function isBrokersFault(error: unknown): boolean {
  if (!(error instanceof AdminError)) return false;
  return error.status === undefined || error.status === 401 || error.code === 'BROKER_NOT_AVAILABLE';
}

function drop(connection: Connection | undefined): void {
  if (connection === undefined) return;
  connection.client?.close();
  connection.client = undefined;
}
