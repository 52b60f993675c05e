import type { V1Pod } from '@kubernetes/client-node';
import { AdminClient, AdminError } from '../../admin-api/client.ts';
import type { ClusterInfo } from '../../admin-api/contract.ts';
import { formatAddress } from '../../broker/host/network.ts';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import { readAdminToken, readTrust, servesTls } from '../../kube/admin-access.ts';
import type { KubeApi } from '../../kube/api.ts';
import { names } from '../../kube/names.ts';
import { keyOf, type ObjectName } from '../../kube/objects.ts';
import { forwardPort } from '../../kube/port-forward.ts';
import type { Caches } from '../caches.ts';
import { isReady, isRunning } from './pod-state.ts';

const TIMEOUT_MS = 5000;

interface AdminPort {
  readonly pod: string;
  readonly url: string;
}

interface Connection extends AdminPort {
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
    const ports = adminPorts(this.#running(cluster));
    const token = ports.length === 0 ? '' : ((await readAdminToken(this.#api, cluster)) ?? '');
    const ca = ports.some(hasCertificate) ? await readTrust(this.#api, cluster) : undefined;
    const ask = async (port: AdminPort): Promise<ClusterInfo | undefined> => {
      if (hasCertificate(port) && !ca) return undefined;
      const client = this.#dial(cluster, port, token, ca);
      const info = await client.cluster().catch(() => undefined);
      client.close();
      return info;
    };
    return Promise.all(ports.map(ask));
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
    const running = this.#running(cluster);
    const ports = adminPorts(running.some(isReady) ? running.filter(isReady) : running);
    const last = this.#byCluster.get(key);
    const lastIndex = ports.findIndex(({ pod, url }) => pod === last?.pod && url === last.url);
    if (last?.client !== undefined && lastIndex >= 0) return last;

    const port = ports[(lastIndex + 1) % ports.length];
    if (port === undefined) throw new AdminError('UNREACHABLE', 'no broker is running');
    const token = await readAdminToken(this.#api, cluster);
    if (!token) throw new AdminError('UNAUTHORIZED', 'the Secret with the admin token is missing');
    const ca = hasCertificate(port) ? await readTrust(this.#api, cluster) : undefined;
    if (hasCertificate(port) && !ca) throw new AdminError('UNREACHABLE', 'the ConfigMap with the CA is missing');
    const current = this.#byCluster.get(key);
    if (current !== undefined && current !== last) return current;

    drop(last);
    const connection = { ...port, client: this.#dial(cluster, port, token, ca) };
    this.#byCluster.set(key, connection);
    return connection;
  }

  #dial({ name, namespace }: ObjectName, { pod, url }: AdminPort, token: string, ca: string | undefined): AdminClient {
    return new AdminClient({
      url,
      token,
      ca,
      servername: `${names.bootstrapService(name)}.${namespace}.svc`,
      openTunnel: () => forwardPort(this.#api.config, { namespace, name: pod }, DEFAULT_PORTS.ADMIN),
      timeoutMs: TIMEOUT_MS,
    });
  }

  #running(cluster: ObjectName): V1Pod[] {
    return this.#caches.podsOf(cluster).filter(isRunning);
  }
}

function adminPorts(pods: readonly V1Pod[]): AdminPort[] {
  const portOf = (pod: V1Pod, host: string): AdminPort => ({
    pod: String(pod.metadata?.name),
    url: `${servesTls(pod) ? 'https' : 'http'}://${formatAddress({ host, port: DEFAULT_PORTS.ADMIN })}`,
  });
  const ports = pods.flatMap((pod) => (pod.status?.podIP ? portOf(pod, pod.status.podIP) : []));
  return ports.sort((a, b) => a.pod.localeCompare(b.pod));
}

function hasCertificate({ url }: AdminPort): boolean {
  return url.startsWith('https:');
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
