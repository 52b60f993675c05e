export interface StuckSender {
  /** Closes the link, if that is allowed. */
  evict(): void;
}

/** Bounds the memory that waits in all send queues. */
export class SendBudget {
  bytes = 0;
  /** Those whose sockets are full. The one that has been so longest comes first. */
  readonly stuck = new Set<StuckSender>();
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get isShort(): boolean {
    return this.bytes > this.#maxBytes / 2;
  }

  /** The sender itself is spared, so that a frame larger than the whole budget still passes. */
  makeRoomFor(sender: StuckSender): void {
    if (this.bytes <= this.#maxBytes) return;
    for (const other of this.stuck) {
      if (other !== sender) other.evict();
      if (this.bytes <= this.#maxBytes) return;
    }
  }
}
