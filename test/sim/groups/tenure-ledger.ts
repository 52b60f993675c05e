/** One member's hold on one partition, from when it was told of it until it let go. */
export interface Tenure {
  readonly holder: string;
  firstAcknowledgedAt?: number;
}

interface Commit {
  readonly partition: number;
  readonly tenure: Tenure;
  readonly sentAt: number;
  acknowledgedAt: number;
}

/** What one group's members did, in the order in which they did it. It needs no epochs, which start over when an empty group changes its protocol. */
export class TenureLedger {
  acknowledged = 0;
  /** Each commit's offset is its index here. */
  readonly #commits: Commit[] = [];
  /** By partition, the acknowledged ones. */
  readonly #confirmed = new Map<number, Commit[]>();
  #moment = 0;

  nextOffset(partition: number, tenure: Tenure): number {
    return this.#commits.push({ partition, tenure, sentAt: ++this.#moment, acknowledgedAt: Infinity }) - 1;
  }

  /** Throws if another member committed between two commits of this tenure. */
  noteAcknowledged(offset: number): void {
    const commit = this.#commits[offset];
    const { partition, tenure } = commit;
    this.acknowledged++;
    commit.acknowledgedAt = ++this.#moment;
    tenure.firstAcknowledgedAt ??= this.#moment;
    const since = tenure.firstAcknowledgedAt;
    const confirmed = this.#confirmed.get(partition) ?? [];
    const rival = confirmed.find(
      (each) => each.tenure !== tenure && each.sentAt > since && each.acknowledgedAt < commit.sentAt,
    );
    if (rival)
      throw new Error(`two owners: ${tenure.holder} and ${rival.tenure.holder} commit for partition ${partition}`);
    confirmed.push(commit);
    this.#confirmed.set(partition, confirmed);
  }

  /** Call before the request is sent. What it returns takes the answer. */
  beginFetch(): (partition: number, offset: number) => void {
    const floors = new Map([...this.#confirmed].map(([partition, commits]) => [partition, commits.at(-1)]));
    return (partition, offset) => {
      const floor = floors.get(partition);
      if (floor !== undefined && (this.#commits[offset]?.acknowledgedAt ?? 0) < floor.sentAt) {
        throw new Error(
          `lost commit: partition ${partition} is at ${offset}, after it was at ${this.#commits.indexOf(floor)}`,
        );
      }
    };
  }
}
