import { freeNow } from '../addon/free-now.ts';

const SMALLEST_BYTES = 32 * 1024;
const MAX_FREE_BYTES = 32 * 1024 * 1024;
const KEEP_MS = 10_000;

/** Lends buffers whose sizes are powers of two. Those that lie unused for a while go back to the system. */
export class BufferPool {
  readonly #free = new Map<number, Buffer[]>();
  #freeBytes = 0;
  #emptying: NodeJS.Timeout | undefined;
  readonly #sizesInUse = new Set<number>();

  /** The content is whatever the last borrower left. */
  take(minBytes: number): Buffer {
    const size = Math.max(SMALLEST_BYTES, 2 ** (32 - Math.clz32(minBytes - 1)));
    this.#sizesInUse.add(size);
    const buffer = this.#free.get(size)?.pop();
    if (!buffer) return Buffer.allocUnsafeSlow(size > MAX_FREE_BYTES ? minBytes : size);
    this.#freeBytes -= size;
    return buffer;
  }

  give(buffer: Buffer): void {
    if (this.#freeBytes + buffer.length > MAX_FREE_BYTES) return;
    this.#freeBytes += buffer.length;
    const sameSize = this.#free.get(buffer.length);
    if (sameSize) sameSize.push(buffer);
    else this.#free.set(buffer.length, [buffer]);
    this.#emptying ??= setInterval(() => this.#dropUnused(), KEEP_MS).unref();
  }

  /** Like `give`, for a buffer of which no view is left. If it cannot be kept, it is freed without waiting for a collection. */
  discard(buffer: Buffer): void {
    if (this.#freeBytes + buffer.length <= MAX_FREE_BYTES) this.give(buffer);
    else freeNow(buffer.buffer);
  }

  #dropUnused(): void {
    for (const [size, buffers] of this.#free) {
      if (this.#sizesInUse.has(size)) continue;
      this.#freeBytes -= size * buffers.length;
      this.#free.delete(size);
    }
    this.#sizesInUse.clear();
    if (this.#free.size > 0) return;
    clearInterval(this.#emptying);
    this.#emptying = undefined;
  }
}
