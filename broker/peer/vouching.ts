// Busy is not dead. A broker's heartbeats come from its loop, so one long turn or collection silences it. Whoever
// misses them takes that broker's pulse, which a thread beside its loop gives. The pulse *vouches* for the broker if it
// shows that the loop is late for its heartbeat, and has computed since the pulse before.
//
// So nothing vouches for a frozen process or machine, which gives no pulse; for a loop that hangs in a system call,
// which does not compute; or for a broker whose heartbeats are sent and lost. A loop that spins for ever is vouched
// for during MAX_VOUCHED_MS after its last message, and then the session timeout begins. Only a controller that doubts
// its own link gives the same time to a broker whose heartbeats are lost (controller/liveness.ts).
//
// Why it is safe: a pulse only delays a timeout, by a bound that the asker keeps on its own clock, and no guarantee
// rests on timeouts. Its keys come from the cluster's secret and the incarnation, so a stranger can neither ask nor
// answer, and no later process can answer for an earlier one. Someone who reads the traffic can forge an answer, and
// gains that bounded delay.
import { createHmac } from 'node:crypto';
import type { Host } from '../host/host.ts';
import { PULSE_KEY_BYTES, type Pulse, type PulseKeys } from '../host/pulses.ts';
import type { Timing } from '../host/ticker.ts';
import type { PeerTarget } from './peers.ts';

export const MAX_VOUCHED_MS = 10_000;

type Peer = Pick<PeerTarget, 'incarnation' | 'peerAddress'>;

interface Suspect {
  askedMs: number;
  /** The latest pulse, and when it was asked for. */
  last: { readonly pulse: Pulse; readonly askedMs: number } | undefined;
  vouchedMs: number;
  /** When a pulse last showed a loop that is on time. */
  onTimeMs: number;
}

export function pulseKeys(secret: string, incarnation: string): PulseKeys {
  const keys = createHmac('sha256', secret).update(`pulse of ${incarnation}`).digest();
  return { question: keys.subarray(0, PULSE_KEY_BYTES), answer: keys.subarray(PULSE_KEY_BYTES) };
}

export function isHeldButRunning(before: Pulse, now: Pulse, heartbeatMs: number): boolean {
  return now.sinceBeatMs > overdueMs(heartbeatMs) && now.cpuMs > before.cpuMs;
}

export function overdueMs(heartbeatMs: number): number {
  return 1.5 * heartbeatMs;
}

/** Takes the pulse of peers that have fallen silent. It does nothing while all are heard. */
export class Vouching {
  /** Pulses that have vouched for a peer. */
  count = 0;
  readonly #host: Pick<Host, 'clock' | 'logger' | 'pulses'>;
  readonly #secrets: readonly string[];
  readonly #timing: Timing;
  /** By incarnation. */
  readonly #suspects = new Map<string, Suspect>();

  constructor(host: Pick<Host, 'clock' | 'logger' | 'pulses'>, secrets: readonly string[], timing: Timing) {
    this.#host = host;
    this.#secrets = secrets;
    this.#timing = timing;
  }

  /** When the peer, last heard at `heardMs`, was last known to run. Call it at every heartbeat while that matters. */
  aliveMs(peer: Peer, heardMs: number): number {
    const nowMs = this.#host.clock.nowMs();
    const { heartbeatMs } = this.#timing;
    if (nowMs - heardMs <= overdueMs(heartbeatMs)) return heardMs;
    const lastVouchedMs = heardMs + MAX_VOUCHED_MS;
    let suspect = this.#suspects.get(peer.incarnation);
    if (nowMs <= lastVouchedMs) {
      suspect ??= this.#suspect(peer.incarnation);
      const isDue = nowMs - suspect.askedMs >= heartbeatMs / 2;
      // A peer answers under only one secret.
      if (isDue) for (const secret of this.#secrets) void this.#ask(peer, suspect, secret);
    }
    return Math.max(heardMs, Math.min(suspect?.vouchedMs ?? heardMs, lastVouchedMs));
  }

  /** When a silent peer was last known to send its heartbeats, which are then lost on the way. */
  onTimeMs({ incarnation }: Peer): number {
    return this.#suspects.get(incarnation)?.onTimeMs ?? Number.NEGATIVE_INFINITY;
  }

  #suspect(incarnation: string): Suspect {
    const forgetBeforeMs = this.#host.clock.nowMs() - 2 * MAX_VOUCHED_MS - this.#timing.sessionTimeoutMs;
    for (const [other, { askedMs }] of this.#suspects) if (askedMs < forgetBeforeMs) this.#suspects.delete(other);
    const never = Number.NEGATIVE_INFINITY;
    const suspect = { askedMs: never, last: undefined, vouchedMs: never, onTimeMs: never };
    this.#suspects.set(incarnation, suspect);
    return suspect;
  }

  async #ask({ incarnation, peerAddress }: Peer, suspect: Suspect, secret: string): Promise<void> {
    const { clock, logger, pulses } = this.#host;
    const { heartbeatMs, sessionTimeoutMs } = this.#timing;
    const askedMs = clock.nowMs();
    suspect.askedMs = askedMs;
    const timeoutMs = Math.min(sessionTimeoutMs, 8 * heartbeatMs);
    const pulse = await pulses.take(peerAddress, pulseKeys(secret, incarnation), timeoutMs);
    const { last } = suspect;
    if (pulse === undefined || (last !== undefined && last.askedMs > askedMs)) return;
    suspect.last = { pulse, askedMs };
    if (pulse.sinceBeatMs <= overdueMs(heartbeatMs)) suspect.onTimeMs = askedMs;
    // A pulse from an earlier silence says nothing of whether the loop computes now.
    if (last === undefined || askedMs - last.askedMs > sessionTimeoutMs) return;
    if (!isHeldButRunning(last.pulse, pulse, heartbeatMs)) return;
    if (askedMs - suspect.vouchedMs > MAX_VOUCHED_MS) {
      logger.warn({ peer: peerAddress.host, port: peerAddress.port }, 'a broker is busy, and is given more time');
    }
    suspect.vouchedMs = askedMs;
    this.count++;
  }
}
