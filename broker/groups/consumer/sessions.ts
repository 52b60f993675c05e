import type { Clock, Timer } from '../../host/clock.ts';

const RETRY_MS = 1000;

/** When each member must next be heard from, and by when it must have done what it was asked to. */
export class Sessions {
  readonly #clock: Clock;
  readonly #expel: (memberId: string, reason: string) => boolean;
  readonly #silences = new Map<string, Timer>();
  readonly #duties = new Map<string, Timer>();
  #isStopped = false;

  /** `expel` says whether it could. If not, it is called again. */
  constructor(clock: Clock, expel: (memberId: string, reason: string) => boolean) {
    this.#clock = clock;
    this.#expel = expel;
  }

  renew(memberId: string, timeoutMs: number): void {
    this.#set(this.#silences, memberId, timeoutMs, "a member's session timed out");
  }

  /** Asking again gives it no more time. */
  demand(memberId: string, timeoutMs: number, duty: string): void {
    if (!this.#duties.has(memberId)) this.#set(this.#duties, memberId, timeoutMs, `a member did not ${duty} in time`);
  }

  discharge(memberId: string): void {
    this.#duties.get(memberId)?.cancel();
    this.#duties.delete(memberId);
  }

  end(memberId: string): void {
    this.discharge(memberId);
    this.#silences.get(memberId)?.cancel();
    this.#silences.delete(memberId);
  }

  stop(): void {
    this.#isStopped = true;
    for (const timer of [...this.#silences.values(), ...this.#duties.values()]) timer.cancel();
  }

  #set(timers: Map<string, Timer>, memberId: string, delayMs: number, reason: string): void {
    timers.get(memberId)?.cancel();
    if (this.#isStopped) return;
    const timer = this.#clock.after(delayMs, () => {
      if (!this.#expel(memberId, reason)) this.#set(timers, memberId, RETRY_MS, reason);
    });
    timers.set(memberId, timer);
  }
}
