import { constants } from 'node:crypto';
import type { Socket } from 'node:net';
import {
  connect,
  createSecureContext,
  createServer,
  type SecureContext,
  type SecureContextOptions,
  type Server,
  type TLSSocket,
} from 'node:tls';
import type { Address, Tls, TlsFacts, TlsKeys } from '../host/network.ts';
import type { HandshakePace } from './handshake-pace.ts';

const MAX_HANDSHAKES = 4096;
/** The first byte of a TLS connection. No frame that starts a connection is long enough to begin with it. */
const HANDSHAKE_RECORD = 0x16;
const BINDING_LABEL = 'EXPORTER-Channel-Binding';

/** One with a pre-shared key can do without a certificate. */
export type AcceptedTls = Omit<Tls, 'keys'> &
  Partial<Pick<Tls, 'keys'>> & { readonly presharedKeyFor?: (identity: string) => Buffer | undefined };

export interface TlsArrivals {
  /** Nothing has been read from it yet. */
  onSecure(socket: TLSSocket): void;
  /** Paused, with its first bytes put back. Without this, a connection that is not TLS fails its handshake. */
  readonly onPlain?: (socket: Socket) => void;
}

export interface HandshakeLimits {
  readonly maxHandshakes?: number;
  /** Without it, each starts as soon as its first bytes come. */
  readonly pace?: HandshakePace;
}

interface Pending {
  readonly socket: Socket;
  readonly timer: NodeJS.Timeout;
  withdraw?: () => void;
}

/** Takes accepted connections through their handshakes, each with the keys of that moment. */
export class TlsAcceptor {
  readonly #tls: AcceptedTls;
  readonly #arrivals: TlsArrivals;
  readonly #limits: HandshakeLimits;
  /** By their far end, which is all that a TLS socket shows of the one beneath it. The oldest comes first. */
  readonly #pending = new Map<string, Pending>();
  /** It never listens, and is made for the first handshake. */
  #server: Server | undefined;
  #keys: TlsKeys | undefined;

  constructor(tls: AcceptedTls, arrivals: TlsArrivals, limits: HandshakeLimits = {}) {
    this.#limits = limits;
    this.#tls = tls;
    this.#arrivals = arrivals;
  }

  accept(socket: Socket): void {
    const { maxHandshakes = MAX_HANDSHAKES, pace } = this.#limits;
    const [oldest] = this.#pending.keys();
    if (oldest !== undefined && this.#pending.size >= maxHandshakes) this.#release(oldest)?.destroy();
    const farEnd = farEndOf(socket);
    this.#release(farEnd)?.destroy();
    const pending: Pending = { socket, timer: setTimeout(() => socket.destroy(), this.#tls.handshakeTimeoutMs) };
    this.#pending.set(farEnd, pending);
    const drop = (): void => {
      if (this.#pending.get(farEnd)?.socket === socket) this.#release(farEnd)?.destroy();
    };
    socket.on('error', drop).once('close', drop).once('end', drop);
    const { onPlain } = this.#arrivals;
    socket.once('data', (first: Buffer) => {
      socket.pause().unshift(first);
      if (onPlain !== undefined && first[0] !== HANDSHAKE_RECORD) {
        if (this.#release(farEnd)) onPlain(socket);
      } else if (pace === undefined) this.#shakeHands(socket);
      else pending.withdraw = pace.start(() => socket.destroyed || this.#shakeHands(socket));
    });
    socket.resume();
  }

  close(): void {
    for (const farEnd of this.#pending.keys()) this.#release(farEnd)?.destroy();
  }

  #shakeHands(socket: Socket): void {
    const keys = this.#tls.keys?.();
    if (this.#server === undefined) this.#server = this.#createServer(keys);
    else if (keys !== this.#keys) this.#server.setSecureContext(contextOptions(keys, this.#tls));
    this.#keys = keys;
    // Or a client that hangs up in the middle would be kept until its time is up.
    socket.allowHalfOpen = false;
    this.#server.emit('connection', socket);
  }

  #createServer(keys: TlsKeys | undefined): Server {
    const { clientAuth, presharedKeyFor, onFailed } = this.#tls;
    const keyOf = (_: TLSSocket, identity: string): Buffer | null => presharedKeyFor?.(identity) ?? null;
    return createServer({
      ...contextOptions(keys, this.#tls),
      requestCert: clientAuth !== 'none',
      rejectUnauthorized: clientAuth === 'required',
      pskCallback: presharedKeyFor && keyOf,
    })
      .on('secureConnection', (socket) => this.#onSecure(socket))
      .on('tlsClientError', (error: NodeJS.ErrnoException, socket) => {
        const reason = String(socket.authorizationError ?? error.code ?? error.message);
        // Port scans and TCP probes hang up without a word.
        if (reason !== 'ECONNRESET') onFailed(socket.remoteAddress ?? 'unknown', reason);
        socket.destroy();
      });
  }

  #onSecure(socket: TLSSocket): void {
    const isPending = this.#release(farEndOf(socket)) !== undefined;
    const needsProof = this.#tls.clientAuth === 'required' || socket.getPeerX509Certificate() !== undefined;
    const isProven = socket.authorized && subjectOf(socket) !== undefined;
    if (isPending && (isProven || !needsProof)) {
      socket.disableRenegotiation();
      socket.allowHalfOpen = true;
      this.#arrivals.onSecure(socket);
      return;
    }
    const reason = String(socket.authorizationError ?? 'the certificate names no subject');
    if (isPending) this.#tls.onFailed(socket.remoteAddress ?? 'unknown', reason);
    socket.destroy();
  }

  #release(farEnd: string): Socket | undefined {
    const pending = this.#pending.get(farEnd);
    this.#pending.delete(farEnd);
    clearTimeout(pending?.timer);
    pending?.withdraw?.();
    return pending?.socket;
  }
}

const dialContexts = new WeakMap<TlsKeys, SecureContext>();

/** Brokers dial each other's Pod IPs, which no certificate names, so only the chain is verified. */
export function connectTls({ host, port }: Address, keys: TlsKeys): TLSSocket {
  const secureContext = dialContexts.get(keys) ?? createSecureContext({ ca: keys.ca, minVersion: 'TLSv1.3' });
  dialContexts.set(keys, secureContext);
  const socket = connect({ host, port, secureContext, rejectUnauthorized: true, checkServerIdentity: () => undefined });
  socket.allowHalfOpen = true;
  return socket;
}

export function tlsFactsOf(socket: TLSSocket): TlsFacts {
  const binding = socket.exportKeyingMaterial(32, BINDING_LABEL, Buffer.alloc(0)).toString('base64');
  if (!socket.authorized) return { binding, subject: undefined };
  return { binding, subject: subjectOf(socket), serialNumber: socket.getPeerX509Certificate()?.serialNumber };
}

/** Node gives a line for each part, already escaped. RFC 2253, and so Kafka, lists them from the last. */
function subjectOf(socket: TLSSocket): string | undefined {
  const parts = socket.getPeerX509Certificate()?.subject?.split('\n').reverse();
  return parts?.map((part) => part.replaceAll(' + ', '+')).join(',') || undefined;
}

function contextOptions(keys: TlsKeys | undefined, { clientAuth }: AcceptedTls): SecureContextOptions {
  // A resumed session skips the check of the client's chain, and so would outlive its certificates.
  const secureOptions = clientAuth === 'none' ? 0 : constants.SSL_OP_NO_TICKET;
  // With no list at all, Node would trust the public authorities.
  return { cert: keys?.cert, key: keys?.key, ca: keys?.ca ?? [], minVersion: 'TLSv1.2', secureOptions };
}

function farEndOf({ remoteAddress, remotePort, localAddress }: Socket): string {
  return `${remoteAddress}/${remotePort}/${localAddress}`;
}
