import type { KubeConfig, RequestContext } from '@kubernetes/client-node';
import { Agent } from 'undici';

/** An HTTP/2 connection is ended, with all its calls and watches, if a ping has no answer by the time of the next. */
const PING_INTERVAL_MS = 5000;

type Pool = Pick<Agent, 'close' | 'closed'>;

interface Internals {
  createDispatcherOptions(cluster: unknown, tls: object): { type: string; connect?: Agent.Options['connect'] };
  createDispatcher(cluster: unknown, tls: object): Pool | undefined;
}

/**
 * The client makes a new connection pool, and so a TLS handshake, for each request. Keep one while credentials last.
 * This replaces a private method, so the client's version is pinned.
 */
export function reuseConnections(config: KubeConfig): void {
  const internals = config as unknown as Internals;
  const createDefault = internals.createDispatcher.bind(config);
  let last: { credentials: string; pool: Pool | undefined } | undefined;
  internals.createDispatcher = (cluster, tls): Pool | undefined => {
    const credentials = Object.values(tls).join('\n');
    if (last?.credentials === credentials && !last.pool?.closed) return last.pool;
    const { type, connect } = internals.createDispatcherOptions(cluster, tls);
    const pool =
      type === 'agent'
        ? new Agent({ connect, h2Options: { pingInterval: PING_INTERVAL_MS } })
        : createDefault(cluster, tls);
    last = { credentials, pool };
    return pool;
  };
}

/**
 * Makes later calls go by new connections, since those of a request that timed out may be dead. What is under way on
 * them goes on: if the server was only slow, ending every watch would add a list of everything to its load.
 */
export function retireConnections(request: RequestContext): void {
  const pool = request.getDispatcher() as Pool | undefined;
  if (pool !== undefined && !pool.closed) void pool.close();
}
