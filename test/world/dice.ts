/** The source of chance in a simulation. */
export class Dice {
  #state: number;

  /** The streams of one seed are unrelated, so that more throws in one change nothing in another. */
  constructor(seed: number, stream = '') {
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
    for (const byte of Buffer.from(stream)) this.#state = this.int(0, 2 ** 31) ^ byte;
  }

  /** A new stream, for the price of one throw. */
  split(): Dice {
    return new Dice(this.int(0, 2 ** 31));
  }

  /** From 0 up to, not including, 1. */
  random(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  /** Both ends are possible. */
  int(min: number, max: number): number {
    return min + Math.floor(this.random() * (max - min + 1));
  }

  /** As likely to be near the one as ten times that. */
  spread(min: number, max: number): number {
    return min * (max / min) ** this.random();
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.int(0, items.length - 1)] as Item;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const keyed = items.map((item) => ({ item, key: this.random() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }

  bytes(count: number): Buffer {
    return Buffer.from(Array.from({ length: count }, () => this.int(0, 255)));
  }
}
