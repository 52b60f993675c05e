import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Host } from '../host/host.ts';
import type { Link } from '../host/network.ts';

/** Brokers of neighbouring releases share a cluster during an upgrade, and speak the lower of their versions. */
const PROTOCOL = 1;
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

export interface Introduction extends PeerIdentity {
  readonly protocol: number;
  readonly nonce: string;
  readonly purpose?: Purpose;
}

export interface HandshakeOutcome {
  /** Must attach a handler to the link. */
  onProven(peer: Introduction): void;
  onFailed(reason: string): void;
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
  const mine = JSON.stringify({ protocol: PROTOCOL, brokerId, incarnation, nonce, purpose } satisfies Introduction);
  let theirs: string | undefined;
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
        if (isDialer) link.send([proof(true)]);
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
      outcome.onFailed(reason);
    },
  });
  link.send([Buffer.from(mine)]);
}
