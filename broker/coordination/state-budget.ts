/** About what a small object takes in memory, with its place in a map. */
export const ENTRY_BYTES = 128;

/** Bounds the memory that clients can make one partition's table take. What was once admitted always loads. */
export class StateBudget {
  usedBytes = 0;
  readonly #maxBytes: number;
  readonly #onRefusal: () => void;

  constructor(maxBytes: number, onRefusal: () => void) {
    this.#maxBytes = maxBytes;
    this.#onRefusal = onRefusal;
  }

  /** With `share`, it admits growth only up to that part of the bound. */
  admits(growthBytes: number, share = 1): boolean {
    if (growthBytes <= 0 || this.usedBytes + growthBytes <= this.#maxBytes * share) return true;
    this.#onRefusal();
    return false;
  }
}
