/** Sums by key. */
export class Tally<Key> extends Map<Key, number> {
  of(key: Key): number {
    return this.get(key) ?? 0;
  }

  add(key: Key, amount: number): void {
    this.set(key, this.of(key) + amount);
  }

  get total(): number {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }
}
