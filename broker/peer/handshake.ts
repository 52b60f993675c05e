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
  readonly secret: string;
  readonly timeoutMs: number;
}

interface Introduction extends PeerIdentity {
  readonly protocols: { readonly oldest: number; readonly newest: number };
  readonly nonce: string;
  readonly purpose?: Purpose;
}

export interface HandshakeOutcome {
  /** Must attach a handler to the link. */
  onProven(peer: Introduction): void;
  /** `isMismatch`: the two releases have no protocol version in common. */
  onFailed(reason: string, isMismatch: boolean): void;
}

/**
 * Both sides introduce themselves, the dialer with a purpose, and then prove the secret over both introductions.
 * Under TLS the proof covers the session too, so the holder of some other certificate cannot relay it.
 * The dialer proves first, so that a stranger who connects learns nothing to guess the secret from.
 */
export function shakeHands(
  link: Link,
  own: Credentials,
  purpose: Purpose | undefined,
  outcome: HandshakeOutcome,
): void {
  const isDialer = purpose !== undefined;
  const nonce = own.host.random.bytes(16).toString('base64url');
  const { brokerId, incarnation } = own.self;
  const mine = JSON.stringify({ protocols: PROTOCOLS, brokerId, incarnation, nonce, purpose } satisfies Introduction);
  let theirs: string | undefined;
  let mismatch: string | undefined;
  const proof = (byDialer: boolean): Buffer =>
    createHmac('sha256', own.secret)
      .update(JSON.stringify([byDialer, ...(isDialer ? [mine, theirs] : [theirs, mine])]))
      .update(link.tls?.binding ?? '')
      .digest();
  const timer = own.host.clock.after(own.timeoutMs, () => link.abort('the handshake timed out'));

  link.maxFrameBytes = MAX_HANDSHAKE_BYTES;
  link.attach({
    onFrame(frame): void {
      if (theirs === undefined) {
        theirs = frame.toString();
        // Before the proof, which a later protocol may make differently. Our introduction tells them the same.
        mismatch = protocolMismatch(theirs);
        if (mismatch !== undefined) link.end();
        else if (isDialer) link.send([proof(true)]);
        return;
      }
      const expected = proof(!isDialer);
      if (frame.length !== expected.length || !timingSafeEqual(frame, expected)) {
        link.abort('the peer does not know the cluster secret');
        return;
      }
      timer.cancel();
      if (!isDialer) link.send([proof(false)]);
      outcome.onProven(JSON.parse(theirs) as Introduction);
    },
    onClose(reason): void {
      timer.cancel();
      outcome.onFailed(mismatch ?? reason, mismatch !== undefined);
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
