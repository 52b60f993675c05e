import type { FileSlice } from '../host/disk.ts';

const CHECK_MS = 100;

/**
 * `sendfile` lends the socket the file's own pages, so a slice stays borrowed until the peer's kernel has acknowledged
 * its last byte. The socket's send buffer thus bounds how many are held.
 */
export class SlicesInFlight {
  readonly #held: { slice: FileSlice; streamEnd: number }[] = [];
  readonly #acknowledgedBytes: () => number;
  readonly #onEmpty: () => void;
  #checking: NodeJS.Timeout | undefined;

  constructor(acknowledgedBytes: () => number, onEmpty: () => void) {
    this.#acknowledgedBytes = acknowledgedBytes;
    this.#onEmpty = onEmpty;
  }

  get isEmpty(): boolean {
    return this.#held.length === 0;
  }

  get hasRevoked(): boolean {
    return this.#held.some(({ slice }) => slice.revoked);
  }

  /** `streamEnd` counts the bytes of the connection up to the slice's last. */
  hold(slice: FileSlice, streamEnd: number): void {
    this.#held.push({ slice, streamEnd });
    this.#checking ??= setInterval(() => this.#check(), CHECK_MS);
  }

  releaseAcknowledged(): void {
    if (!this.isEmpty) this.#releaseUpTo(this.#acknowledgedBytes());
  }

  releaseAll(): void {
    this.#releaseUpTo(Number.POSITIVE_INFINITY);
    clearInterval(this.#checking);
    this.#checking = undefined;
  }

  #releaseUpTo(streamEnd: number): void {
    while (this.#held[0] && this.#held[0].streamEnd <= streamEnd) this.#held.shift()?.slice.release();
  }

  #check(): void {
    this.releaseAcknowledged();
    if (!this.isEmpty) return;
    this.releaseAll();
    this.#onEmpty();
  }
}
