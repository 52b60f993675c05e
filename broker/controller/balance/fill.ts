import { isReassigning } from '../../metadata/layout.ts';
import { least } from '../decisions/least.ts';
import { fairShares } from './fair-share.ts';
import { crowding, type Holder, inZone, type Row, type Sketch } from './sketch.ts';

/** So that rounding never decides, and no move is made for next to nothing. */
const MARGIN = 1.02;

/** How far each broker is above its fair share. */
type Surplus = Map<Holder, number>;
type Judge = (donorSurplus: number, receiverSurplus: number, weight: number) => boolean;

const helpsBoth: Judge = (donor, receiver, weight) => Math.min(donor, -receiver) > (weight / 2) * MARGIN;
const narrowsGap: Judge = (donor, receiver, weight) => donor > 0 && receiver < 0 && donor - receiver > weight * MARGIN;

/** Gives the receivers their share: large partitions by bytes, small ones by count. No other broker gains a replica. */
export function fill(sketch: Sketch, receivers: readonly Holder[]): void {
  if (receivers.length === 0) return;
  for (const row of sketch.rows) spreadOverZones(sketch, row, receivers);
  const heavy = sketch.rows.filter((row) => sketch.isHeavy(row));
  const light = sketch.rows.filter((row) => !sketch.isHeavy(row));
  new Levelling(sketch, receivers, ({ bytes }) => bytes).level(heavy);
  new Levelling(sketch, receivers, () => 1).level(light);
}

/** For a receiver in a zone that had no broker when the partition was placed. */
function spreadOverZones(sketch: Sketch, row: Row, receivers: readonly Holder[]): void {
  for (;;) {
    const donor = least(row.holders.toReversed(), (holder) => [-inZone(row, holder.zone), -holder.replicas]);
    const receiver = least(
      receivers.filter((holder) => donor && mayMove(row, donor, holder)),
      (holder) => [inZone(row, holder.zone), holder.replicas],
    );
    if (!donor || !receiver || inZone(row, receiver.zone) + 1 >= inZone(row, donor.zone)) return;
    sketch.replace(row, donor, receiver);
  }
}

function mayMove(row: Row, donor: Holder, receiver: Holder): boolean {
  if (isReassigning(row.state) || row.holders.includes(receiver)) return false;
  if (row.zone !== undefined && donor === row.holders[0] && receiver.zone !== row.zone) return false;
  const [onNode, zoneMates] = crowding(row, donor);
  const [onNewNode, newZoneMates] = crowding(row, receiver, donor);
  return onNewNode <= onNode && newZoneMates <= zoneMates;
}

class Levelling {
  readonly #sketch: Sketch;
  readonly #receivers: readonly Holder[];
  readonly #weightOf: (row: Row) => number;
  readonly #sharesByFactor = new Map<number, Map<Holder, number>>();
  readonly #overall: Surplus = new Map();

  constructor(sketch: Sketch, receivers: readonly Holder[], weightOf: (row: Row) => number) {
    this.#sketch = sketch;
    this.#receivers = receivers;
    this.#weightOf = weightOf;
  }

  /**
   * The first sweep keeps the rows so far level as it goes, so receivers get a part of every topic and of every size.
   * The others make up what is left. All obey the overall surplus, so a level cluster is left alone.
   */
  level(rows: readonly Row[]): void {
    for (const row of rows) this.#add(this.#overall, row);
    const soFar: Surplus = new Map();
    for (const row of rows) {
      this.#add(soFar, row);
      this.#moveWhile(row, helpsBoth, [soFar, this.#overall]);
    }
    for (const judge of [helpsBoth, narrowsGap]) for (const row of rows) this.#moveWhile(row, judge, [this.#overall]);
  }

  #moveWhile(row: Row, judge: Judge, surpluses: readonly [Surplus, ...Surplus[]]): void {
    const weight = this.#weightOf(row);
    const [main] = surpluses;
    const isWorthIt = (donor: Holder, receiver: Holder): boolean =>
      surpluses.every((surplus) => judge(surplus.get(donor) ?? 0, surplus.get(receiver) ?? 0, weight));
    for (;;) {
      const moves = row.holders.flatMap((donor) =>
        this.#receivers.filter((to) => isWorthIt(donor, to) && mayMove(row, donor, to)).map((to) => ({ donor, to })),
      );
      const move = least(moves, ({ donor, to }) => [(main.get(to) ?? 0) - (main.get(donor) ?? 0)]);
      if (move === undefined) return;
      this.#sketch.replace(row, move.donor, move.to);
      for (const surplus of surpluses) {
        shift(surplus, move.donor, -weight);
        shift(surplus, move.to, weight);
      }
    }
  }

  #add(surplus: Surplus, row: Row): void {
    const [weight, factor] = [this.#weightOf(row), row.holders.length];
    const shares = this.#sharesByFactor.get(factor) ?? fairShares(this.#sketch.staying, factor);
    this.#sharesByFactor.set(factor, shares);
    for (const holder of row.holders) shift(surplus, holder, weight);
    for (const [holder, share] of shares) shift(surplus, holder, -share * weight);
  }
}

function shift(surplus: Surplus, holder: Holder, by: number): void {
  surplus.set(holder, (surplus.get(holder) ?? 0) + by);
}
