import { type AddressInfo, connect, createServer, type OnReadOpts, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { addon } from '../addon/addon.ts';
import { slowPathsNotice } from '../addon/slow-paths.ts';
import type { MemoryBudget } from '../host/budget.ts';
import { systemClock } from '../host/clock.ts';
import type { Logger } from '../host/logger.ts';
import {
  type Address,
  DialError,
  type Gate,
  type Link,
  type Listener,
  type Network,
  type Tls,
  UNKNOWN_ADDRESS,
} from '../host/network.ts';
import { type Activity, Scheduler } from '../host/scheduler.ts';
import { BufferPool } from './buffer-pool.ts';
import { EndOfTurn } from './end-of-turn.ts';
import { HandshakePace } from './handshake-pace.ts';
import { type LinkGroup, ReadBudget } from './read-budget.ts';
import { SendBudget } from './send-budget.ts';
import { SCRATCH_BYTES, type SharedResources } from './shared-resources.ts';
import { SocketCloser } from './socket-closer.ts';
import { adoptOnread, reopenWithOnread } from './socket-handle.ts';
import { SocketLink } from './socket-link.ts';
import { StampedeGuard } from './stampede.ts';
import { connectTls, TlsAcceptor, tlsFactsOf } from './tls-sockets.ts';
import { NARROW_READ_BYTES, WideReads } from './wide-reads.ts';

const STALL_MS = 2000;
const ACCEPT_BACKLOG = 4096;
const ACCEPTING: Activity = { name: 'accept', priority: 'unscheduled' };

export interface NodeNetworkOptions {
  /** Bounds the large frames that are arriving. */
  readonly maxBufferedBytes: number;
  /** Bounds what waits to be sent, by default to the same amount. Half of it congests slow links early. */
  readonly maxUnsentBytes?: number;
  readonly memory: MemoryBudget;
  readonly logger: Logger;
  readonly scheduler?: Scheduler;
  /** How many TLS handshakes a listener without a gate may have under way. */
  readonly maxPeerHandshakes?: number;
  /** Uses neither the addon nor Node's private handle, as happens anyway where they are missing. */
  readonly portable?: boolean;
  /** How long a large frame may make next to no progress while others wait for its memory. */
  readonly stallMs?: number;
}

export function createNodeNetwork(options: NodeNetworkOptions): Network {
  const notice = slowPathsNotice();
  if (notice !== undefined) options.logger.warn({}, notice);
  const shared = shareResources(options);
  return {
    listen: (address, onLink, tls, gate) => listen(shared, options, address, onLink, tls, gate),
    dial: (address, timeoutMs, tls) => dial(shared, options, address, timeoutMs, tls),
  };
}

export function shareResources(options: Omit<NodeNetworkOptions, 'logger'>): SharedResources {
  const { maxBufferedBytes, maxUnsentBytes = maxBufferedBytes, stallMs = STALL_MS } = options;
  const { scheduler = new Scheduler(systemClock) } = options;
  const { requests, responses, caches } = options.memory.accounts;
  const bufferedBytes = Math.min(maxBufferedBytes, requests.capacity);
  const scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  return {
    scratch,
    narrowScratch: scratch.subarray(0, NARROW_READ_BYTES),
    wideReads: new WideReads(requests),
    requests,
    pool: new BufferPool(caches),
    readBudgets: {
      small: new ReadBudget(requests.capacity / 4, stallMs, requests),
      proven: new ReadBudget(bufferedBytes / 2, stallMs, requests),
      ordinary: new ReadBudget(bufferedBytes / 4, stallMs, requests),
      huge: new ReadBudget(bufferedBytes / 4, stallMs, requests),
    },
    sendBudget: new SendBudget(maxUnsentBytes, responses),
    endOfTurn: new EndOfTurn(),
    scheduler,
    closer: new SocketCloser(scheduler),
    stampede: new StampedeGuard(),
    native: options.portable ? undefined : addon,
  };
}

function listen(
  shared: SharedResources,
  { logger, portable, maxPeerHandshakes }: NodeNetworkOptions,
  { host, port }: Address,
  onLink: (link: Link) => void,
  tls: Tls | undefined,
  gate: Gate | undefined,
): Promise<Listener> {
  const { scheduler } = shared;
  const group: LinkGroup = {};
  const acceptor =
    tls &&
    new TlsAcceptor(
      tls,
      {
        onSecure: (socket) => onLink(secureLink(shared, group, socket, portable)),
        onPlain: tls.alsoPlain ? (socket) => onLink(new SocketLink(shared, group, () => socket)) : undefined,
      },
      gate === undefined ? { maxHandshakes: maxPeerHandshakes } : { pace: new HandshakePace(scheduler) },
    );
  const onClosed = (): void => gate?.onClosed();
  const goOn = (accepted: Socket, isAdmitted: boolean): void => {
    if (!isAdmitted) accepted.destroy();
    else if (accepted.destroyed) onClosed();
    else if (acceptor !== undefined) acceptor.accept(accepted.on('close', onClosed));
    else onLink(plainLink(shared, group, accepted, portable, onClosed));
  };
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (accepted) => {
    scheduler.enter(ACCEPTING);
    scheduler.expectInput();
    const isAdmitted = gate?.admit(accepted.remoteAddress ?? UNKNOWN_ADDRESS) ?? true;
    if (isAdmitted instanceof Promise) void isAdmitted.then((settled) => goOn(accepted, settled));
    else goOn(accepted, isAdmitted);
    scheduler.leave();
  });
  const close = (): void => {
    server.close();
    acceptor?.close();
  };
  return new Promise((resolve, reject) => {
    server.once('error', reject);
    server.listen({ host, port, backlog: ACCEPT_BACKLOG }, () => {
      server.on('error', (error) => logger.warn({ host, port, cause: error.message }, 'cannot accept a connection'));
      resolve({ address: { host, port: (server.address() as AddressInfo).port }, close });
    });
  });
}

function plainLink(
  shared: SharedResources,
  group: LinkGroup,
  accepted: Socket,
  portable: boolean | undefined,
  onClosed: () => void,
): SocketLink {
  const open = (onread: OnReadOpts): Socket => (portable ? accepted : (reopenWithOnread(accepted, onread) ?? accepted));
  const link = new SocketLink(shared, group, open);
  link.socket.on('close', onClosed);
  return link;
}

function secureLink(
  shared: SharedResources,
  group: LinkGroup,
  socket: TLSSocket,
  portable: boolean | undefined,
): SocketLink {
  const open = (onread: OnReadOpts): Socket => (portable ? socket : (adoptOnread(socket, onread) ?? socket));
  return new SocketLink(shared, group, open, tlsFactsOf(socket));
}

function dial(
  shared: SharedResources,
  { portable }: NodeNetworkOptions,
  address: Address,
  timeoutMs: number,
  tls: Tls | undefined,
): Promise<Link> {
  return new Promise<Link>((resolve, reject) => {
    const { host, port } = address;
    const group: LinkGroup = {};
    // A plain socket takes `onread` only when it is made, and a TLS socket's link needs the finished handshake.
    const opening = tls
      ? connectTls(address, tls.keys())
      : new SocketLink(shared, group, (onread) => connect({ host, port, onread, allowHalfOpen: true }));
    const socket = opening instanceof SocketLink ? opening.socket : opening;
    let isOpen = false;
    const fail = (cause: string, refused: boolean): void => {
      clearTimeout(timer);
      if (opening instanceof SocketLink) opening.abort(cause);
      else opening.destroy();
      reject(new DialError(address, cause, refused));
    };
    // If this process was the slow one, the answer is already waiting and is seen before the immediate.
    const timer = setTimeout(() => {
      setImmediate(() => isOpen || fail(`no answer in ${timeoutMs}ms`, false));
    }, timeoutMs);
    const onError = (error: NodeJS.ErrnoException): void => fail(error.code ?? error.message, isRefusal(error));
    socket.on('error', onError).once('connect', () => reachedItself(socket) && fail('ECONNREFUSED', true));
    socket.once(tls ? 'secureConnect' : 'connect', () => {
      isOpen = true;
      clearTimeout(timer);
      socket.off('error', onError);
      resolve(opening instanceof SocketLink ? opening : secureLink(shared, group, opening, portable));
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
