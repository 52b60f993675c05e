/** About what a small object takes in memory, with its place in a map. */
export const ENTRY_BYTES = 128;

/** Bounds the memory that clients can make one partition's table take. What was once admitted always loads. */
export class StateBudget {
  usedBytes = 0;
  readonly #maxBytes: number;
  #onFirstRefusal: (() => void) | undefined;

  constructor(maxBytes: number, onFirstRefusal: () => void) {
    this.#maxBytes = maxBytes;
    this.#onFirstRefusal = onFirstRefusal;
  }

  admits(growthBytes: number): boolean {
    if (growthBytes <= 0 || this.usedBytes + growthBytes <= this.#maxBytes) return true;
    this.#onFirstRefusal?.();
    this.#onFirstRefusal = undefined;
    return false;
  }
}
