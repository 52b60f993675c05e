import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { carriesToken } from '../../http/bearer-token.ts';
import { readJson } from '../../http/json-endpoint.ts';
import { FIRST_FORMAT, NewerFormatError } from '../../protocol/formats.ts';
import { formatOf, type Kind, type ObjectStore } from '../object-store.ts';
import { storeToken } from './http-store.ts';

const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
const MAX_CONNECTIONS = 1024;
const OBJECT_PATH = /^\/(lease|state)\/([^/]+)$/;

export interface StoreServer {
  readonly url: string;
  close(): void;
}

type Answer = readonly [status: number, body: { result: unknown } | { error: string; format?: number }];

/** Offers a store on a free loopback port, to `HttpStore`s that know the cluster's secret. */
export async function serveStore(store: ObjectStore, clusterSecret: string): Promise<StoreServer> {
  const token = storeToken(clusterSecret);
  // Clients close idle connections first, so that a write never meets one that is being closed.
  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const [status, body] = carriesToken(request.headers.authorization, token)
      ? await answer(store, request).catch((error: Error): Answer => [500, { error: error.message }])
      : [401, { error: "the cluster's secret does not match" }];
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

async function answer(store: ObjectStore, request: IncomingMessage): Promise<Answer> {
  const { method, url = '' } = request;
  if (method === 'GET' && url === '/state') return [200, { result: await store.listStates() }];
  const [, kind, name] = (OBJECT_PATH.exec(url) ?? []) as [string?, Kind?, string?];
  if (kind === undefined || name === undefined) return [404, { error: 'no such route' }];
  if (method === 'GET') return read(store, kind, name, request.headers.accept);
  if (method === 'DELETE' && kind === 'state') {
    await store.removeState(name);
    return [200, { result: null }];
  }
  if (method !== 'PUT') return [404, { error: 'no such route' }];
  const put = (await readJson(request, MAX_REQUEST_BYTES)) as { body?: object; previousVersion?: string } | null;
  if (typeof put?.body !== 'object') return [400, { error: 'a write needs a body' }];
  const previous = put.previousVersion === undefined ? undefined : { version: put.previousVersion, body: {} };
  return [200, { result: await store.write(kind, name, put.body, previous) }];
}

/** Release 0.1.0 names no format that it accepts, and checks none in a Lease that it gets this way. So the server does. */
async function read(store: ObjectStore, kind: Kind, name: string, accept = ''): Promise<Answer> {
  const found = await store.read(kind, name);
  if (found === undefined) return [200, { result: null }];
  const format = formatOf(found.body);
  const newestRead = Number(/\bformat=(\d+)/.exec(accept)?.[1] ?? FIRST_FORMAT);
  if (format <= newestRead) return [200, { result: found }];
  return [406, { error: new NewerFormatError(`The ${kind} ${name}`, `format ${format}`, newestRead).message, format }];
}
