/** While others wait, a frame must grow by this share of its size in every stall period. */
const MIN_PROGRESS = 0.1;

/** The links of one listener, or one dialled link. */
export interface Lane {
  heldBytes: number;
}

/** A wish for the memory of one large frame. */
export interface Claim {
  readonly lane: Lane;
  readonly bytes: number;
  receivedBytes(): number;
  onGranted(): void;
  /** The claimant must close its link, and release the claim. */
  onStalled(): void;
}

/**
 * Bounds the memory of large frames that are still arriving. A frame gets all its memory or none, so frames never wait
 * for each other in a circle. A lane that holds nothing is always served: clients cannot hold up replication, and a
 * frame larger than the whole budget still passes.
 */
export class ReadBudget {
  readonly #maxBytes: number;
  readonly #stallMs: number;
  #heldBytes = 0;
  /** With what each had received at the last check, if it has seen one. */
  readonly #granted = new Map<Claim, number | undefined>();
  readonly #waiting = new Set<Claim>();
  #checking: NodeJS.Timeout | undefined;

  constructor(maxBytes: number, stallMs: number) {
    this.#maxBytes = maxBytes;
    this.#stallMs = stallMs;
  }

  /** True if granted at once. If not, `onGranted` is called in turn. */
  request(claim: Claim): boolean {
    if (this.#tryGrant(claim, this.#waiting.size === 0)) return true;
    this.#waiting.add(claim);
    this.#checking ??= setInterval(() => this.#evictStalled(), this.#stallMs).unref();
    return false;
  }

  /** Also withdraws a claim that still waits. */
  release(claim: Claim): void {
    if (this.#granted.delete(claim)) {
      this.#heldBytes -= claim.bytes;
      claim.lane.heldBytes -= claim.bytes;
    }
    this.#waiting.delete(claim);
    let isFirst = true;
    for (const next of this.#waiting) {
      if (this.#tryGrant(next, isFirst)) {
        this.#waiting.delete(next);
        next.onGranted();
      } else isFirst = false;
    }
  }

  #tryGrant(claim: Claim, isFirst: boolean): boolean {
    const fits = isFirst && this.#heldBytes + claim.bytes <= this.#maxBytes;
    if (!fits && claim.lane.heldBytes > 0) return false;
    this.#granted.set(claim, undefined);
    this.#heldBytes += claim.bytes;
    claim.lane.heldBytes += claim.bytes;
    return true;
  }

  #evictStalled(): void {
    for (const [claim, before] of [...this.#granted]) {
      if (this.#waiting.size === 0) break;
      const received = claim.receivedBytes();
      if (before !== undefined && received - before < claim.bytes * MIN_PROGRESS) claim.onStalled();
      else this.#granted.set(claim, received);
    }
    if (this.#waiting.size > 0) return;
    clearInterval(this.#checking);
    this.#checking = undefined;
  }
}
