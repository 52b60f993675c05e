import type { ControllerClient } from '../controller-api/requests.ts';
import { type Timer, within } from '../host/clock.ts';
import type { Host } from '../host/host.ts';

/** While one block is in use the next is already reserved, so a whole block outlasts an outage of the controller. */
const BLOCKS_HELD = 2;
const RESERVE_TIMEOUT_MS = 5000;
const RETRY_MS = 100;
const TAKE_WAIT_MS = 1000;

export interface ProducerIdSource {
  readonly host: Host;
  readonly registered: boolean;
  readonly controller: ControllerClient;
}

export interface WithProducerIds {
  readonly producerIds: ProducerIds;
}

/** Gives out ids that no other producer of the cluster ever gets. Those that a stopped broker held are never used. */
export class ProducerIds {
  readonly #source: ProducerIdSource;
  readonly #blocks: { next: number; readonly end: number }[] = [];
  #reserving: Promise<void> | undefined;
  #retry: Timer | undefined;
  #closed = false;

  constructor(source: ProducerIdSource) {
    this.#source = source;
  }

  start(): void {
    this.#retryLater();
  }

  /** Undefined if none is left and the controller grants none promptly. */
  async take(): Promise<number | undefined> {
    if (this.#blocks.length === 0) {
      this.#refill();
      if (this.#reserving !== undefined) await within(this.#source.host.clock, TAKE_WAIT_MS, this.#reserving, () => {});
    }
    const [block] = this.#blocks;
    if (block === undefined) return undefined;
    const id = block.next++;
    if (block.next === block.end) {
      this.#blocks.shift();
      this.#refill();
    }
    return id;
  }

  close(): void {
    this.#closed = true;
    this.#retry?.cancel();
  }

  #refill(): void {
    if (this.#closed || this.#reserving !== undefined || this.#blocks.length >= BLOCKS_HELD) return;
    if (this.#source.registered) this.#reserving = this.#reserve();
    else this.#retryLater();
  }

  async #reserve(): Promise<void> {
    const wanted = new Array<null>(BLOCKS_HELD - this.#blocks.length).fill(null);
    const options = { timeoutMs: RESERVE_TIMEOUT_MS };
    for (const outcome of await this.#source.controller.request('reserveProducerIds', wanted, options)) {
      if (outcome.ok) this.#blocks.push({ next: outcome.value.first, end: outcome.value.first + outcome.value.count });
    }
    this.#reserving = undefined;
    if (!this.#closed && this.#blocks.length < BLOCKS_HELD) this.#retryLater();
  }

  #retryLater(): void {
    this.#retry?.cancel();
    this.#retry = this.#source.host.clock.after(RETRY_MS, () => this.#refill());
  }
}
