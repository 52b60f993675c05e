/** Gathers what the client saw, and judges it against the topic as it was read at the end. */
export class Observations {
  /** By partition: the record's number at each offset. */
  readonly #seen: Record<string, number[][]> = { acknowledged: [], live: [], final: [] };
  readonly #problems: string[] = [];
  readonly #lastEpochs: number[] = [];
  acknowledged = 0;

  /** `kind partition number offset epoch` */
  note(line: string): void {
    const [kind, ...numbers] = line.split(' ');
    const [partition, number, offset, epoch] = numbers.map(Number);
    if (kind === 'failed') {
      this.#problems.push(`record ${number} of partition ${partition} could not be sent`);
      return;
    }
    this.#seen[kind][partition] ??= [];
    const numbersByOffset = this.#seen[kind][partition];
    // Acknowledgements may overtake each other when one batch is retried.
    if (kind === 'acknowledged' ? offset !== number : offset !== numbersByOffset.length)
      this.#problems.push(`${line}: the offset is out of order`);
    numbersByOffset[offset] = number;
    if (kind === 'acknowledged') this.acknowledged++;
    if (kind !== 'final') return;
    if (epoch < this.#lastEpochs[partition]) this.#problems.push(`${line}: the leader epoch went back`);
    this.#lastEpochs[partition] = epoch;
  }

  problems(): string[] {
    const problems = [...this.#problems];
    for (const [partition, acknowledged = []] of this.#seen.acknowledged.entries()) {
      const [final = [], live = []] = [this.#seen.final[partition], this.#seen.live[partition]];
      const first = (what: string, offset: number) =>
        offset >= 0 && problems.push(`partition ${partition}, offset ${offset}: ${what}`);
      first(
        'an acknowledged record is lost',
        acknowledged.findIndex((number, offset) => number !== undefined && final[offset] !== number),
      );
      first(
        'a record is duplicated or out of order',
        final.findIndex((number, offset) => number !== offset),
      );
      first(
        'a consumer saw a record that is gone',
        live.findIndex((number, offset) => final[offset] !== number),
      );
    }
    return problems.slice(0, 20);
  }
}
