import type { Timer } from '../host/clock.ts';
import type { Timing } from '../host/ticker.ts';
import type { LeaseAccess } from './held-lease.ts';
import type { LeaseBody, LeaseHolder, Versioned } from './object-store.ts';
import { type LeaseObservation, shouldTakeLease } from './should-take-lease.ts';

const WARN_EVERY_MS = 10_000;

export interface Candidate {
  readonly self: LeaseHolder;
  /** For how long it leaves a Lease that it could take to others. */
  readonly takeDelayMs: number;
  /** False while a controller answers and says that it can renew. Then the Lease is not read at all. */
  needsController(): boolean;
  stateOfHolder(holder: LeaseHolder): LeaseObservation['holder'];
  follow(holder: LeaseHolder): void;
  /** `lostHolder` crashed or fell silent, and is to be fenced. */
  becomeController(lease: Versioned<LeaseBody>, lostHolder: LeaseHolder | undefined): void;
}

/** Finds the controller for a broker that has none, and takes the Lease when it should. */
export class LeaseWatcher {
  /** Why the last call to the store failed, unless a read has succeeded since. */
  failure: string | undefined;
  readonly #access: LeaseAccess;
  readonly #timing: Timing;
  readonly #candidate: Candidate;
  #timer: Timer | undefined;
  #looking = false;
  #lookAgain = false;
  #abstainUntilMs = Number.NEGATIVE_INFINITY;
  #warnedMs = Number.NEGATIVE_INFINITY;
  #seen: { version: string | undefined; atMs: number; unchangedMs: number } | undefined;
  #lostHolder: LeaseHolder | undefined;
  #takeableSinceMs: number | undefined;

  constructor(access: LeaseAccess, timing: Timing, candidate: Candidate) {
    this.#access = access;
    this.#timing = timing;
    this.#candidate = candidate;
  }

  /** With `abstainMs`, others have that long to take the Lease first. */
  start(abstainMs = 0): void {
    const { clock } = this.#access.host;
    this.#abstainUntilMs = clock.nowMs() + abstainMs;
    this.#timer ??= clock.every(this.#timing.heartbeatMs / 2, () => this.lookNow());
    this.lookNow();
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#takeableSinceMs = undefined;
  }

  lookNow(): void {
    if (this.#timer === undefined || !this.#candidate.needsController()) return;
    this.#lookAgain = this.#looking;
    if (this.#looking) return;
    this.#looking = true;
    void this.#look().then(() => {
      this.#looking = false;
      if (this.#lookAgain) this.lookNow();
    });
  }

  async #look(): Promise<void> {
    const { host, objects, name } = this.#access;
    const found = await objects.read('lease', name).catch((error) => this.#fail(error));
    if (found === 'failed' || this.#timer === undefined) return;
    this.failure = undefined;
    const holder = found?.body.holder;
    const holderState = holder === undefined ? 'silent' : this.#candidate.stateOfHolder(holder);
    const verdict = shouldTakeLease({
      lease: found?.body,
      ownIncarnation: this.#candidate.self.incarnation,
      unchangedMs: this.#observe(found?.version),
      holder: holderState,
      sessionTimeoutMs: this.#timing.sessionTimeoutMs,
    });
    const nowMs = host.clock.nowMs();
    this.#takeableSinceMs = verdict.take ? (this.#takeableSinceMs ?? nowMs) : undefined;
    const notBeforeMs = Math.max(this.#abstainUntilMs, (this.#takeableSinceMs ?? 0) + this.#candidate.takeDelayMs);
    if (verdict.take && nowMs >= notBeforeMs) {
      if (verdict.reason !== 'own') this.#lostHolder = holderState === 'answering' ? undefined : holder;
      await this.#take(found, verdict.reason);
    } else if (holder !== undefined && verdict.reason !== 'own') this.#candidate.follow(holder);
  }

  async #take(found: Versioned<LeaseBody> | undefined, reason: string): Promise<void> {
    const { host, objects, name } = this.#access;
    const body: LeaseBody = {
      // Kept as it is, since this broker's own copy of the metadata may be old, or another cluster's.
      format: found?.body.format,
      holder: this.#candidate.self,
      renewedAtMs: host.clock.wallMs(),
      transitions: found === undefined ? 0 : found.body.transitions + (reason === 'own' ? 0 : 1),
      offered: false,
      takenFrom: reason === 'offered' ? found?.body.holder?.incarnation : undefined,
    };
    const written = await objects.write('lease', name, body, found).catch((error) => this.#fail(error));
    if (written === 'conflict') this.#lookAgain = true;
    if (written === 'conflict' || written === 'failed' || this.#timer === undefined) return;
    host.logger.info({ reason, from: found?.body.holder?.brokerId }, 'took the Lease');
    this.stop();
    this.#candidate.becomeController(written, this.#lostHolder);
  }

  /** A long gap between reads, as in an outage or a pause, says little about the holder, so it counts for little. */
  #observe(version: string | undefined): number {
    const atMs = this.#access.host.clock.nowMs();
    const last = this.#seen;
    const maxGapMs = this.#timing.sessionTimeoutMs / 4;
    const unchanged = last !== undefined && last.version === version;
    const unchangedMs = unchanged ? last.unchangedMs + Math.min(atMs - last.atMs, maxGapMs) : 0;
    this.#seen = { version, atMs, unchangedMs };
    return unchangedMs;
  }

  #fail(error: unknown): 'failed' {
    const { clock, logger } = this.#access.host;
    this.failure = String(error);
    this.#seen = undefined;
    this.#lookAgain = false;
    if (clock.nowMs() - this.#warnedMs >= WARN_EVERY_MS) {
      this.#warnedMs = clock.nowMs();
      logger.warn({ cause: String(error) }, 'cannot reach the Lease');
    }
    return 'failed';
  }
}
