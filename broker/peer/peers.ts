import type { Host } from '../host/host.ts';
import { type Address, DialError, type Link, type Listener, strangersWithin, type Tls } from '../host/network.ts';
import { type Credentials, type PeerIdentity, PURPOSES, type Purpose, shakeHands } from './handshake.ts';

/** Fits the largest batch that a client may send, and the metadata of the largest cluster. */
const MAX_PEER_FRAME_BYTES = 512 * 1024 * 1024;
const WARN_EVERY_MS = 10_000;

export interface PeerTarget extends PeerIdentity {
  readonly peerAddress: Address;
}

export interface DialCallbacks {
  /** Must attach a handler to the link. */
  onOpen(link: Link): void;
  /** `gone`: nothing listens at the address, or another process does. */
  onFailed(reason: string, gone: boolean): void;
}

export type PeerAcceptor = (link: Link, peer: PeerIdentity, purpose: Purpose) => void;

/**
 * Links to other brokers. None is handed out before the other side has proved the cluster's secret.
 * A link has TLS if both brokers have, so that it can be turned on or off for one broker at a time.
 */
export class Peers {
  readonly #host: Host;
  readonly #credentials: Credentials;
  readonly #tls: Tls | undefined;
  readonly #unproven = new Set<Link>();
  /** Dialled links whose handshake has not ended. */
  readonly #dialled = new Set<Link>();
  /** By broker id, the secret that it last took. */
  readonly #taken = new Map<number, string>();
  #isClosed = false;
  #listener: Listener | undefined;
  #warnedMs = Number.NEGATIVE_INFINITY;

  constructor(host: Host, self: PeerIdentity, secrets: Credentials['secrets'], timeoutMs: number, tls?: Tls) {
    this.#host = host;
    this.#tls = tls && { ...tls, alsoPlain: true };
    this.#credentials = { host, self, secrets, timeoutMs };
  }

  async listen(address: Address, accept: PeerAcceptor): Promise<Address> {
    this.#listener = await this.#host.network.listen(address, (link) => this.#admit(link, accept), this.#tls);
    return this.#listener.address;
  }

  /** Returns a function that calls the attempt off, after which `callbacks` hears nothing. */
  dial(target: PeerTarget, purpose: Purpose, callbacks: DialCallbacks): () => void {
    let wanted = true;
    const fail = (reason: string, gone: boolean): void => {
      if (wanted && !this.#isClosed) callbacks.onFailed(reason, gone);
    };
    const introduce = (link: Link, secret: string, other: string | undefined): void => {
      if (this.#isClosed) {
        discard(link, 'the broker is stopping');
        return;
      }
      this.#dialled.add(link);
      shakeHands(link, { ...this.#credentials, secrets: [secret] }, purpose, {
        onFailed: (reason, cause) => {
          this.#dialled.delete(link);
          if (cause === 'mismatch')
            this.#warn({ broker: target.brokerId, reason }, "cannot work with a broker's release");
          // A broker that does not hold the secret just hangs up.
          if (cause === 'hangup' && other !== undefined && wanted && !this.#isClosed) connect(other, undefined);
          else fail(reason, false);
        },
        onProven: (peer) => {
          this.#dialled.delete(link);
          this.#taken.set(target.brokerId, secret);
          link.maxFrameBytes = MAX_PEER_FRAME_BYTES;
          if (wanted && peer.incarnation === target.incarnation) {
            callbacks.onOpen(link);
            return;
          }
          discard(link, 'not the wanted peer');
          fail(`another process, of broker ${peer.brokerId}, has the address`, true);
        },
      });
    };
    const tls = target.peerAddress.tls && this.#tls;
    const onUnreached = (error: unknown): void => {
      const gone = error instanceof DialError && error.refused;
      const reason = error instanceof Error ? error.message : String(error);
      if (tls && !gone) this.#warn({ reason }, 'cannot reach a broker over TLS');
      fail(reason, gone);
    };
    const { secrets, timeoutMs } = this.#credentials;
    const connect = (secret: string, other: string | undefined): void => {
      const dialled = this.#host.network.dial(target.peerAddress, timeoutMs, tls);
      dialled.then((link) => introduce(link, secret, other), onUnreached);
    };
    const first = this.#taken.get(target.brokerId) ?? secrets[0];
    connect(
      first,
      secrets.find((secret) => secret !== first),
    );
    return () => {
      wanted = false;
    };
  }

  /** Ends all handshakes. A dial that is under way reports nothing, so nobody tries again. */
  close(): void {
    this.#isClosed = true;
    this.#listener?.close();
    for (const link of [...this.#unproven, ...this.#dialled]) link.abort('the broker is stopping');
  }

  #admit(link: Link, accept: PeerAcceptor): void {
    if (this.#unproven.size >= strangersWithin(this.#host.descriptors)) {
      // The oldest goes, so that idle strangers cannot lock brokers out.
      const [oldest] = this.#unproven;
      this.#unproven.delete(oldest ?? link);
      oldest?.abort('too many handshakes at once');
    }
    this.#unproven.add(link);
    shakeHands(link, this.#credentials, undefined, {
      onProven: ({ brokerId, incarnation, purpose }) => {
        this.#unproven.delete(link);
        link.maxFrameBytes = MAX_PEER_FRAME_BYTES;
        if (purpose !== undefined && PURPOSES.includes(purpose)) accept(link, { brokerId, incarnation }, purpose);
        else {
          this.#warn(
            { broker: brokerId, purpose },
            'a broker has dialled for a purpose that this release does not know',
          );
          discard(link);
        }
      },
      onFailed: (reason) => {
        this.#unproven.delete(link);
        this.#warn({ from: link.remoteAddress, reason }, 'a handshake on the peer port failed');
      },
    });
  }

  #warn(fields: object, message: string): void {
    const nowMs = this.#host.clock.nowMs();
    if (nowMs - this.#warnedMs < WARN_EVERY_MS) return;
    this.#warnedMs = nowMs;
    this.#host.logger.warn(fields, message);
  }
}

/** Closes a link that nobody listens to, after what was sent on it. */
export function discard(link: Link, reason?: string): void {
  link.attach({ onFrame: () => undefined, onClose: () => undefined });
  if (reason === undefined) link.end();
  else link.abort(reason);
}
