import type { Clock, Timer } from './clock.ts';

export interface Timing {
  readonly heartbeatMs: number;
  readonly sessionTimeoutMs: number;
}

/**
 * Ticks at each heartbeat, and measures silence. After a pause of this process, timers run before the input that
 * piled up is read, so only the time since it woke counts against anyone.
 */
export class Ticker {
  readonly #clock: Clock;
  readonly #timer: Timer;
  readonly #pauseMs: number;
  #lastTickMs: number;
  #listeningSinceMs: number;

  constructor(clock: Clock, timing: Timing, tick: () => void) {
    this.#clock = clock;
    this.#pauseMs = timing.heartbeatMs + timing.sessionTimeoutMs / 4;
    this.#lastTickMs = clock.nowMs();
    this.#listeningSinceMs = this.#lastTickMs;
    this.#timer = clock.every(timing.heartbeatMs, () => {
      this.#lastTickMs = this.#awakeNowMs();
      tick();
    });
  }

  silenceMs(lastHeardMs: number): number {
    return this.#awakeNowMs() - Math.max(lastHeardMs, this.#listeningSinceMs);
  }

  grantFreshTimeouts(): void {
    this.#listeningSinceMs = this.#clock.nowMs();
  }

  stop(): void {
    this.#timer.cancel();
  }

  #awakeNowMs(): number {
    const nowMs = this.#clock.nowMs();
    if (nowMs - this.#lastTickMs > this.#pauseMs) this.#listeningSinceMs = nowMs;
    return nowMs;
  }
}
