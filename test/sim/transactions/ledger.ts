export interface Transaction {
  readonly name: string;
  readonly transactionalId: string;
  /** Rises from each transaction of the id to the next that can commit. */
  readonly serial: number;
  readonly values: string[];
  storesOffset: boolean;
  /** `doubtful`: a commit was asked for, and no answer has settled it. */
  fate: 'open' | 'doubtful' | 'committed' | 'aborted' | 'fenced';
}

/** What the producers were told, against which all that readers see is checked. */
export class Ledger {
  readonly #transactions: Transaction[] = [];
  readonly #byValue = new Map<string, Transaction>();
  readonly #readAt = new Map<string, string>();
  readonly #storedSerials = new Set<number>();

  get committed(): number {
    return this.#transactions.filter(({ fate }) => fate === 'committed').length;
  }

  begin(transactionalId: string): Transaction {
    const serial = this.#transactions.length;
    const name = `${transactionalId}/${serial}`;
    const transaction: Transaction = { name, transactionalId, serial, values: [], storesOffset: false, fate: 'open' };
    this.#transactions.push(transaction);
    return transaction;
  }

  newValue(transaction: Transaction): string {
    const value = `${transaction.name}:${transaction.values.length}`;
    transaction.values.push(value);
    this.#byValue.set(value, transaction);
    return value;
  }

  noteRead(value: string, place: string): void {
    checkVisible(this.#byValue.get(value), value);
    const first = this.#readAt.get(value) ?? place;
    if (first !== place) throw new Error(`duplicate: ${value} is at ${first} and at ${place}`);
    this.#readAt.set(value, place);
  }

  /** Each transaction stores its serial as the offset. `atLeast` is what had been acknowledged before the question. */
  noteOffset(serial: number, atLeast: number): void {
    if (serial >= 0) checkVisible(this.#transactions[serial], `the offset ${serial}`);
    if (serial < atLeast) throw new Error(`lost commit: the offset is ${serial} after ${atLeast} was committed`);
    this.#storedSerials.add(serial);
  }

  acknowledgedOffset(transactionalId: string): number {
    return this.#lastOffset(transactionalId, ({ fate }) => fate === 'committed');
  }

  /** Call it once the readers have reached the end of every partition. */
  checkWhole(offsets: ReadonlyMap<string, number>): void {
    const isSeen = ({ values, serial }: Transaction) =>
      values.some((value) => this.#readAt.has(value)) || this.#storedSerials.has(serial);
    for (const transaction of this.#transactions) {
      const missing = transaction.values.find((value) => !this.#readAt.has(value));
      if (isSeen(transaction)) checkVisible(transaction, transaction.name);
      if (missing === undefined) continue;
      if (isSeen(transaction)) throw new Error(`torn commit: ${missing} is missing from ${transaction.name}`);
      if (transaction.fate === 'committed') throw new Error(`lost commit: ${transaction.name} is missing`);
    }
    for (const [transactionalId, offset] of offsets) {
      const expected = this.#lastOffset(transactionalId, isSeen);
      if (offset !== expected)
        throw new Error(`torn commit: ${transactionalId} has the offset ${offset}, not ${expected}`);
    }
  }

  #lastOffset(transactionalId: string, counts: (transaction: Transaction) => boolean): number {
    const isOwn = (each: Transaction) => each.transactionalId === transactionalId && each.storesOffset;
    return this.#transactions.findLast((each) => isOwn(each) && counts(each))?.serial ?? -1;
  }
}

function checkVisible(transaction: Transaction | undefined, what: string): void {
  if (transaction?.fate === 'fenced') throw new Error(`fenced write: ${what} is visible`);
  if (transaction?.fate !== 'committed' && transaction?.fate !== 'doubtful') {
    throw new Error(`aborted read: ${what} is visible, and its transaction is ${transaction?.fate}`);
  }
}
