// The handshake on the peer port. Each side sends an introduction: its protocol versions, broker id, incarnation and a
// fresh nonce, and from the dialer a purpose. Each then sends an HMAC, keyed by the cluster's secret, of its own role
// and both introductions.
//
// Why it is safe: a link is handed out only once the other side's proof has been checked. A proof covers the checker's
// own nonce, so none that was recorded earlier passes. It covers the role, so a side's own proof cannot be sent back to
// it. It covers both introductions, so nobody can alter an id, a purpose or a version on the way. The dialer proves
// first, so a stranger who connects gets nothing to guess the secret from. Under TLS the proof also covers the session,
// so the holder of some other certificate cannot relay it. Without TLS the frames after the handshake are neither
// encrypted nor authenticated: the handshake then keeps out those who can reach the port, but not one who can alter
// traffic. Before a proof, a link may send only small frames, and only until a timeout.
//
// While the secret is rotated, a broker holds two. It takes a proof of either, and answers with the same one.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Host } from '../host/host.ts';
import type { Link } from '../host/network.ts';

/** The versions of all that brokers say to each other. Two brokers speak the highest that both know. */
const PROTOCOLS = { oldest: 1, newest: 1 } as const;
const MAX_HANDSHAKE_BYTES = 1024;

export const PURPOSES = ['session', 'fetch', 'call', 'probe'] as const;
export type Purpose = (typeof PURPOSES)[number];

export interface PeerIdentity {
  readonly brokerId: number;
  readonly incarnation: string;
}

export interface Credentials {
  readonly host: Pick<Host, 'clock' | 'random'>;
  readonly self: PeerIdentity;
  /** A dialer proves the first. */
  readonly secrets: readonly [string, ...string[]];
  readonly timeoutMs: number;
}

interface Introduction extends PeerIdentity {
  readonly protocols: { readonly oldest: number; readonly newest: number };
  readonly nonce: string;
  readonly purpose?: Purpose;
}

export interface HandshakeCallbacks {
  /** Must attach a handler to the link. */
  onProven(peer: Introduction): void;
  /** `mismatch`: the two releases have no protocol version in common. `hangup`: it ended before its time was up. */
  onFailed(reason: string, cause: 'mismatch' | 'hangup' | 'timeout'): void;
}

/** The dialer gives a purpose, and the side that accepted gives none. */
export function shakeHands(
  link: Link,
  own: Credentials,
  purpose: Purpose | undefined,
  callbacks: HandshakeCallbacks,
): void {
  const isDialer = purpose !== undefined;
  const nonce = own.host.random.bytes(16).toString('base64url');
  const { brokerId, incarnation } = own.self;
  const mine = JSON.stringify({ protocols: PROTOCOLS, brokerId, incarnation, nonce, purpose } satisfies Introduction);
  let theirs: string | undefined;
  let mismatch: string | undefined;
  let isLate = false;
  const proof = (secret: string, byDialer: boolean): Buffer =>
    createHmac('sha256', secret)
      .update(JSON.stringify([byDialer, ...(isDialer ? [mine, theirs] : [theirs, mine])]))
      .update(link.tls?.binding ?? '')
      .digest();
  const timer = own.host.clock.after(own.timeoutMs, () => {
    isLate = true;
    link.abort('the handshake timed out');
  });

  link.maxFrameBytes = MAX_HANDSHAKE_BYTES;
  link.attach({
    onFrame(frame): void {
      if (theirs === undefined) {
        theirs = frame.toString();
        // Before the proof, which a later protocol may make differently. Our introduction tells them the same.
        mismatch = protocolMismatch(theirs);
        if (mismatch !== undefined) link.end();
        else if (isDialer) link.send([proof(own.secrets[0], true)]);
        return;
      }
      const proven = own.secrets.find((secret) => {
        const expected = proof(secret, !isDialer);
        return frame.length === expected.length && timingSafeEqual(frame, expected);
      });
      if (proven === undefined) {
        link.abort('the peer does not know the cluster secret');
        return;
      }
      timer.cancel();
      if (!isDialer) link.send([proof(proven, false)]);
      callbacks.onProven(JSON.parse(theirs) as Introduction);
    },
    onClose(reason): void {
      timer.cancel();
      if (mismatch !== undefined) callbacks.onFailed(mismatch, 'mismatch');
      else callbacks.onFailed(reason, isLate ? 'timeout' : 'hangup');
    },
  });
  link.send([Buffer.from(mine)]);
}

/** Anyone may have sent the introduction. What names no versions is left to fail the proof. */
function protocolMismatch(introduction: string): string | undefined {
  const { oldest, newest } = protocolsIn(introduction) ?? {};
  if (typeof oldest !== 'number' || typeof newest !== 'number') return undefined;
  if (oldest <= PROTOCOLS.newest && newest >= PROTOCOLS.oldest) return undefined;
  return `the peer speaks protocol versions ${oldest} to ${newest}, and this release ${PROTOCOLS.oldest} to ${PROTOCOLS.newest}`;
}

function protocolsIn(introduction: string): { oldest?: unknown; newest?: unknown } | undefined {
  try {
    return JSON.parse(introduction)?.protocols;
  } catch {
    return undefined;
  }
}
