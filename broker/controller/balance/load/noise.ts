const KEPT_SAMPLES = 64;
/** The samples are averaged in blocks of an eighth of them, so that noise which wanders slowly shows too. */
const BLOCKS = 8;
/** A first round needs this many times the typical step, and more while there are few samples. */
const FIRST_MARGIN = 2.2;
const FEW_SAMPLES = 20;

type Surpluses = readonly number[];

/** Learns how much the brokers' surpluses change by themselves, from samples that are taken at even intervals. */
export class Noise {
  readonly #intervalMs: number;
  #last: Surpluses | undefined;
  #sampledMs = Number.NEGATIVE_INFINITY;
  /** From each sample to the next. */
  #changes: Surpluses[] = [];

  constructor(intervalMs: number) {
    this.#intervalMs = intervalMs;
  }

  isDue(nowMs: number): boolean {
    return nowMs - this.#sampledMs >= this.#intervalMs;
  }

  note(surpluses: Surpluses, nowMs: number): void {
    const last = this.#last;
    [this.#last, this.#sampledMs] = [surpluses, nowMs];
    if (last?.length !== surpluses.length) return;
    const comparable = this.#changes.filter(({ length }) => length === surpluses.length);
    this.#changes = [...comparable, surpluses.map((value, at) => value - (last[at] as number))].slice(-KEPT_SAMPLES);
  }

  /** What a round changes is no noise. */
  noteRound(): void {
    this.#last = undefined;
  }

  /**
   * The most that noise alone could seem to gain, in a load that is averaged over this long. A later round is doubted
   * less, since an earlier one went by a short average and has likely left a skew.
   */
  gainOver(averagedMs: number, round: 'first' | 'later'): number {
    const count = this.#changes.length;
    if (count === 0) return 0;
    const block = Math.ceil(count / BLOCKS);
    const steps = Array.from({ length: count - 2 * block + 2 }, (_, first) => this.#stepBetweenBlocks(first, block));
    // The median, which a single change of the load does not raise.
    const step = steps.sort((a, b) => a - b)[steps.length >> 1] as number;
    const margin = round === 'first' ? FIRST_MARGIN * (1 + FEW_SAMPLES / count) : 1;
    return ((margin * step) ** 2 * block * this.#intervalMs) / averagedMs;
  }

  /** The distance between the mean of a block of samples and that of the next block. */
  #stepBetweenBlocks(first: number, block: number): number {
    const changes = this.#changes.slice(first, first + 2 * block - 1);
    const stepOf = (at: number): number =>
      changes.reduce((sum, change, index) => sum + (change[at] as number) * (block - Math.abs(index + 1 - block)), 0);
    return Math.hypot(...(changes[0] as Surpluses).map((_, at) => stepOf(at))) / block;
  }
}
