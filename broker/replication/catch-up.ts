import type { Timer } from '../host/clock.ts';
import type { ReplicationContext } from './context.ts';
import type { ServedSlot } from './served-slot.ts';

/** After a longer gap, a step begins another catching up. */
const MAX_STEP_MS = 1000;

/**
 * Rations what one link carries to replicas that are far behind. Their records share answers with those that producers
 * wait for, so beside live traffic they go in small steps, with rests between.
 */
export class CatchUp {
  readonly #smallestStepBytes: number;
  readonly #context: ReplicationContext;
  readonly #onRested: () => void;
  #sentBytes = 0;
  /** With its wait for the disk, and without the rest before it. */
  #lastStepMs = 0;
  #restedAtMs = Number.NEGATIVE_INFINITY;
  /** Among the turns that carried no such records. It is about the link's round trip, which does not count as work. */
  #shortestTurnMs = Number.POSITIVE_INFINITY;
  #rest: Timer | undefined;

  constructor(context: ReplicationContext, onRested: () => void) {
    this.#smallestStepBytes = Math.ceil(context.config['replica.fetch.max.bytes'] / 2);
    this.#context = context;
    this.#onRested = onRested;
  }

  /** How much of such records the next answer may hold. */
  get stepBytes(): number {
    const { pace } = this.#context;
    if (!pace.isHeldBack) return Number.POSITIVE_INFINITY;
    return this.#rest === undefined ? Math.max(this.#smallestStepBytes, pace.neededBytesIn(this.#lastStepMs)) : 0;
  }

  /** A replica that lacks no more than a step is not held back, so that it can rejoin. */
  rations(slot: ServedSlot): boolean {
    return this.#context.pace.isHeldBack && slot.isBehindBy(this.#smallestStepBytes);
  }

  noteSent(bytes: number): void {
    this.#sentBytes += bytes;
  }

  /** The follower has taken the last answer in, this long after it left. */
  onTurn(turnMs: number): void {
    if (this.#sentBytes === 0) {
      this.#shortestTurnMs = Math.min(this.#shortestTurnMs, turnMs);
      return;
    }
    const travelMs = this.#shortestTurnMs > turnMs ? 0 : this.#shortestTurnMs;
    const { pace, host } = this.#context;
    const nowMs = host.clock.nowMs();
    const sinceRestMs = nowMs - this.#restedAtMs;
    this.#lastStepMs = sinceRestMs > MAX_STEP_MS ? turnMs : Math.max(turnMs, sinceRestMs);
    const workedMs = turnMs - travelMs;
    const restMs = Math.max(0, pace.restMsAfter(workedMs, this.#sentBytes) - (this.#lastStepMs - workedMs));
    this.#sentBytes = 0;
    this.#restedAtMs = nowMs + restMs;
    if (restMs === 0) return;
    this.#rest ??= host.clock.after(restMs, () => {
      this.#rest = undefined;
      this.#onRested();
    });
  }

  stop(): void {
    this.#rest?.cancel();
  }
}
