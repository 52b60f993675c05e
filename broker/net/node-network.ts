import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import type { Logger } from '../host/logger.ts';
import { type Address, DialError, type Link, type Listener, type Network } from '../host/network.ts';
import { BufferPool } from './buffer-pool.ts';
import { EndOfTurn } from './end-of-turn.ts';
import { loadNativeSocket } from './native-socket.ts';
import { ReadBudget } from './read-budget.ts';
import { SCRATCH_BYTES, type SharedResources } from './shared-resources.ts';
import { reopenWithOnread } from './socket-handle.ts';
import { SocketLink } from './socket-link.ts';

const STALL_MS = 2500;
const ACCEPT_BACKLOG = 4096;

export interface NodeNetworkOptions {
  /** Bounds the large frames that are arriving. The same amount, waiting to be sent, congests slow links early. */
  readonly maxBufferedBytes: number;
  readonly logger: Logger;
  /** Uses neither the addon nor Node's private handle, as happens anyway where they are missing. */
  readonly portable?: boolean;
  /** How long a large frame may make next to no progress while others wait for its memory. */
  readonly stallMs?: number;
}

export function createNodeNetwork(options: NodeNetworkOptions): Network {
  const shared: SharedResources = {
    scratch: Buffer.allocUnsafeSlow(SCRATCH_BYTES),
    pool: new BufferPool(),
    readBudget: new ReadBudget(options.maxBufferedBytes, options.stallMs ?? STALL_MS),
    unsent: { bytes: 0, maxBytes: options.maxBufferedBytes },
    endOfTurn: new EndOfTurn(),
    native: options.portable ? undefined : loadNativeSocket(options.logger),
  };
  return {
    listen: (address, onLink) => listen(shared, options, address, onLink),
    dial: (address, timeoutMs) => dial(shared, address, timeoutMs),
  };
}

function listen(
  shared: SharedResources,
  { logger, portable }: NodeNetworkOptions,
  { host, port }: Address,
  onLink: (link: Link) => void,
): Promise<Listener> {
  const lane = { heldBytes: 0 };
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (accepted) => {
    onLink(
      new SocketLink(shared, lane, (onread) =>
        portable ? accepted : (reopenWithOnread(accepted, onread) ?? accepted),
      ),
    );
  });
  return new Promise((resolve, reject) => {
    server.once('error', reject);
    server.listen({ host, port, backlog: ACCEPT_BACKLOG }, () => {
      server.on('error', (error) => logger.warn({ host, port, cause: error.message }, 'cannot accept a connection'));
      resolve({ address: { host, port: (server.address() as AddressInfo).port }, close: () => void server.close() });
    });
  });
}

function dial(shared: SharedResources, address: Address, timeoutMs: number): Promise<Link> {
  return new Promise<Link>((resolve, reject) => {
    const { host, port } = address;
    const link = new SocketLink(shared, { heldBytes: 0 }, (onread) =>
      connect({ host, port, onread, allowHalfOpen: true }),
    );
    const fail = (cause: string, refused: boolean): void => {
      clearTimeout(timer);
      link.abort(cause);
      reject(new DialError(address, cause, refused));
    };
    // If this process was the slow one, the answer is already waiting and is seen before the immediate.
    const timer = setTimeout(() => {
      setImmediate(() => link.socket.connecting && fail(`no answer in ${timeoutMs} ms`, false));
    }, timeoutMs);
    const onError = (error: NodeJS.ErrnoException): void => fail(error.code ?? error.message, isRefusal(error));
    link.socket.once('error', onError).once('connect', () => {
      clearTimeout(timer);
      link.socket.off('error', onError);
      if (reachedItself(link.socket)) fail('ECONNREFUSED', true);
      else resolve(link);
    });
  }).catch((error: Error) => {
    throw error instanceof DialError ? error : new DialError(address, error.message, false);
  });
}

/** A name with several addresses is refused only if all of them refuse. */
function isRefusal(error: NodeJS.ErrnoException): boolean {
  return error instanceof AggregateError ? error.errors.every(isRefusal) : error.code === 'ECONNREFUSED';
}

/** Dialling a local port on which nothing listens succeeds if the kernel picks that same port as the source. */
function reachedItself(socket: Socket): boolean {
  return socket.localPort === socket.remotePort && socket.localAddress === socket.remoteAddress;
}
