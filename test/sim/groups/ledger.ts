interface Commit {
  readonly generation: number;
  isAcknowledged: boolean;
}

/** What one group's members were told. It throws as soon as that breaks a promise. */
export class Ledger {
  acknowledged = 0;
  /** Each commit's offset is its index here, so a later one of a generation has the greater offset. */
  readonly #commits: Commit[] = [];
  /** By partition, the newest commit that anyone knows to have taken effect. */
  readonly #floors = new Map<number, number>();
  readonly #assignments = new Map<number, string>();

  noteAssignment(generation: number, assignment: string): void {
    const known = this.#assignments.get(generation) ?? assignment;
    if (known !== assignment)
      throw new Error(`two assignments: generation ${generation} has ${known} and ${assignment}`);
    this.#assignments.set(generation, assignment);
  }

  nextOffset(generation: number): number {
    return this.#commits.push({ generation, isAcknowledged: false }) - 1;
  }

  noteAcknowledged(partition: number, offset: number): void {
    this.acknowledged++;
    this.#commits[offset].isAcknowledged = true;
    this.#raiseFloor(partition, offset);
  }

  /** Call before the request is sent. What it returns takes the answer. */
  beginFetch(): (partition: number, offset: number) => void {
    const floors = new Map(this.#floors);
    return (partition, offset) => {
      const floor = floors.get(partition) ?? -1;
      const [seen, least] = [this.#commits[offset], this.#commits[floor]];
      // A commit that its sender gave up on may still arrive, after a later one of the same generation.
      const isStraggler = offset >= 0 && !seen.isAcknowledged && seen.generation === least?.generation;
      if (this.#isOlder(offset, floor) && !isStraggler) {
        throw new Error(`lost commit: partition ${partition} is at ${offset}, after it was at ${floor}`);
      }
      this.#raiseFloor(partition, offset);
    };
  }

  #raiseFloor(partition: number, offset: number): void {
    if (this.#isOlder(this.#floors.get(partition) ?? -1, offset)) this.#floors.set(partition, offset);
  }

  #isOlder(offset: number, other: number): boolean {
    const generationOf = (each: number) => this.#commits[each]?.generation ?? -1;
    return (generationOf(offset) - generationOf(other) || offset - other) < 0;
  }
}
