/**
 * Gathers bytes in one buffer that is used again and again. A new buffer for each batch would set off a full
 * collection several times a second, and each of those holds up the loop.
 */
export class Scratch {
  length = 0;
  #buffer = Buffer.alloc(0);

  /** Good until the next `clear`. */
  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.length);
  }

  clear(): this {
    this.length = 0;
    return this;
  }

  add(source: Buffer, start = 0, end = source.length): this {
    const length = this.length + end - start;
    if (length > this.#buffer.length) {
      const grown = Buffer.allocUnsafeSlow(Math.max(length, 2 * this.#buffer.length));
      this.#buffer.copy(grown, 0, 0, this.length);
      this.#buffer = grown;
    }
    this.length += source.copy(this.#buffer, this.length, start, end);
    return this;
  }
}
