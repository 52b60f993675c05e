import type { Clock } from '../host/clock.ts';
import { discard, type Peers, type PeerTarget } from './peers.ts';

const ATTEMPTS = 5;
const RETRY_MS = 20;

/**
 * After a peer's link has closed, tells a crash from a broken connection by dialing again.
 * It takes a few tries, since a dying process may close its links before its listener.
 */
export function probeForCrash(clock: Clock, peers: Peers, target: PeerTarget, onCrashed: () => void): void {
  const attempt = (left: number): void => {
    peers.dial(target, 'probe', {
      onOpen: (link) => discard(link),
      onFailed(_reason, gone): void {
        if (gone) onCrashed();
        else if (left > 1) clock.after(RETRY_MS, () => attempt(left - 1));
      },
    });
  };
  attempt(ATTEMPTS);
}
