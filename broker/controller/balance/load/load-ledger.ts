// Why balancing by load comes to an end. The ledger gives any assignment one number, its cost: over all brokers and
// measures, the square of how far the broker is beyond half the threshold from its share. Shares and scales follow from
// the partitions' loads, not from where the partitions are. A plan is made only if it lowers the cost by a fixed amount,
// so under a steady load no assignment can come twice.
import { isBusy, type Traffic } from '../../../controller-api/broker-load.ts';
import type { Job } from '../../../host/scheduler.ts';
import { each, mapped } from '../../../host/slices.ts';
import { partitionKey } from '../../../metadata/image.ts';
import type { BalanceConfig } from '../../../settings/balance-settings.ts';
import { type Loads, totalTraffic } from '../ask-loads.ts';
import type { AssignmentWatcher, BrokerModel, ClusterModel, PartitionModel } from '../cluster-model.ts';
import { fairShares } from '../fair-share.ts';
import { MEASURES, type Measure, NO_TRAFFIC } from './measures.ts';

/** Costs that differ by less are equal. */
export const ROUNDING = 1e-12;

interface Entry {
  readonly partition: PartitionModel;
  readonly traffic: Readonly<Traffic>;
  /** For each measure, in the units of `Column.surplus`. */
  readonly weights: number[];
}

interface Column {
  readonly measure: Measure;
  /** How far above its share each broker is that takes part, as a fraction that compares with the threshold. */
  readonly surplus: Map<BrokerModel, number>;
}

export function leaderAmong(brokers: readonly BrokerModel[]): BrokerModel | undefined {
  return brokers.find(({ standing }) => !standing.yieldsLeadership) ?? brokers[0];
}

/** How unevenly a model's assignment spreads the load. It follows every change of the model. */
export class LoadLedger implements AssignmentWatcher {
  readonly model: ClusterModel;
  /** The least fall of the cost that is worth any moves. */
  readonly minGain: number;
  /** The whole cluster has too little traffic to balance. Then nothing has a weight, whatever its size. */
  isQuiet = true;
  /** Partitions with traffic are not moved for the sake of counts at all. */
  keepsBusy = false;
  readonly #config: BalanceConfig;
  readonly #threshold: number;
  readonly #entries = new Map<PartitionModel, Entry>();
  readonly #columns: Column[] = [];

  private constructor(model: ClusterModel, config: BalanceConfig) {
    this.model = model;
    this.#config = config;
    this.#threshold = config['balance.threshold.percent'] / 100;
    this.minGain = this.#threshold ** 2 / 3;
  }

  static *of(model: ClusterModel, { traffic }: Pick<Loads, 'traffic'>, config: BalanceConfig): Job<LoadLedger> {
    const ledger = new LoadLedger(model, config);
    if (!isBusy(yield* totalTraffic(traffic), config)) return ledger;
    ledger.isQuiet = false;
    yield* each(model.partitions, (partition) => {
      const own = traffic.get(partitionKey(partition.id));
      if (own === undefined && partition.bytes === 0) return;
      ledger.#entries.set(partition, { partition, traffic: own ?? NO_TRAFFIC, weights: [] });
    });
    for (const measure of MEASURES) ledger.#columns.push(yield* ledger.#columnOf(measure));
    model.watcher = ledger;
    return ledger;
  }

  get cost(): number {
    let cost = 0;
    for (const { measure, surplus } of this.#columns) {
      for (const value of surplus.values()) cost += measure.importance * this.#penalty(value);
    }
    return cost;
  }

  /** How far each broker is above its share in each measure, weighted as in the cost. */
  get surpluses(): number[] {
    return this.#columns.flatMap(({ measure, surplus }) =>
      [...surplus.values()].map((value) => Math.sqrt(measure.importance) * value),
    );
  }

  /** Some broker is further than the threshold from its share. */
  get isUneven(): boolean {
    return this.#columns.some(({ surplus }) => [...surplus.values()].some((it) => Math.abs(it) > this.#threshold));
  }

  /** Those that weigh anything. */
  partitions(): Iterable<PartitionModel> {
    return this.#entries.keys();
  }

  /** Moving an internal topic's leader would move a coordinator, which its clients feel more than any gain. */
  mayChange(partition: PartitionModel): boolean {
    return !partition.isInternal && this.model.mayLevel(partition);
  }

  weightOf(partition: PartitionModel, borneBy?: Measure['borneBy']): number {
    const weights = this.#entries.get(partition)?.weights ?? [];
    return weights.reduce((sum, weight, at) => {
      const { measure } = this.#columns[at] as Column;
      return measure.borneBy === (borneBy ?? measure.borneBy) ? sum + measure.importance * weight : sum;
    }, 0);
  }

  isAboveShare(broker: BrokerModel): boolean {
    return this.#columns.some(({ surplus }) => (surplus.get(broker) ?? 0) > 0);
  }

  /** By how much the cost would fall if the partition had these brokers. */
  gainOf(partition: PartitionModel, brokers: readonly BrokerModel[]): number {
    let gain = 0;
    this.#forEachShift(partition, brokers, ({ measure }, _, before, after) => {
      gain += measure.importance * (this.#penalty(before) - this.#penalty(after));
    });
    return gain;
  }

  allows(partition: PartitionModel, brokers: readonly BrokerModel[]): boolean {
    if (this.keepsBusy && (this.#entries.get(partition)?.traffic ?? NO_TRAFFIC) !== NO_TRAFFIC) return false;
    return this.gainOf(partition, brokers) > -ROUNDING;
  }

  onAssign(partition: PartitionModel, brokers: readonly BrokerModel[]): void {
    this.#forEachShift(partition, brokers, ({ surplus }, broker, _, after) => surplus.set(broker, after));
  }

  #forEachShift(
    partition: PartitionModel,
    brokers: readonly BrokerModel[],
    visit: (column: Column, broker: BrokerModel, before: number, after: number) => void,
  ): void {
    const weights = this.#entries.get(partition)?.weights;
    if (weights === undefined) return;
    const shift = (borneBy: Measure['borneBy'], broker: BrokerModel | undefined, sign: 1 | -1): void => {
      for (let at = 0; at < weights.length; at++) {
        const column = this.#columns[at] as Column;
        const before = broker && column.measure.borneBy === borneBy ? column.surplus.get(broker) : undefined;
        if (broker && before !== undefined) visit(column, broker, before, before + sign * (weights[at] as number));
      }
    };
    const [leader, successor] = [leaderAmong(partition.brokers), leaderAmong(brokers)];
    if (leader !== successor) {
      shift('leader', leader, -1);
      shift('leader', successor, 1);
    }
    for (const broker of partition.brokers) if (!brokers.includes(broker)) shift('replicas', broker, -1);
    for (const broker of brokers) if (!partition.brokers.includes(broker)) shift('replicas', broker, 1);
  }

  #penalty(surplus: number): number {
    return Math.max(0, Math.abs(surplus) - this.#threshold / 2) ** 2;
  }

  *#columnOf(measure: Measure): Job<Column> {
    const isLed = measure.borneBy === 'leader';
    const brokers = this.model.usable.filter(
      ({ standing }) => standing.mayLead && !(isLed && standing.yieldsLeadership),
    );
    const surplus = new Map(brokers.map((broker) => [broker, 0]));
    const loads = yield* mapped(this.#entries.values(), (entry) => {
      const { partition, traffic } = entry;
      const all = isLed ? [leaderAmong(partition.brokers) as BrokerModel] : partition.brokers;
      const bearers = all.filter((it) => surplus.has(it));
      // What a demoted broker leads is part of the others' shares already, or handing it over would change them.
      const copies = isLed && this.mayChange(partition) ? 1 : bearers.length;
      return { entry, bearers, copies, load: measure.of(traffic, partition.bytes) };
    });
    const { mean, cap } = yield* meanAndCap(loads, Math.max(1, brokers.length));
    const scale = Math.max(mean * measure.leeway, measure.floor(this.#config) / this.#threshold);
    const add = (broker: BrokerModel, weight: number): unknown =>
      surplus.set(broker, (surplus.get(broker) as number) + weight);
    const weightByCopies = new Map<number, number>();
    yield* each(loads, ({ entry, bearers, copies, load }) => {
      const weight = Math.min(load, cap) / scale;
      entry.weights.push(weight);
      for (const broker of bearers) add(broker, weight);
      weightByCopies.set(copies, (weightByCopies.get(copies) ?? 0) + weight);
    });
    for (const [copies, weight] of weightByCopies) {
      // Zones bind where replicas are, not who leads.
      const shares = isLed ? undefined : fairShares(brokers, copies);
      for (const broker of brokers) add(broker, -weight * (shares?.get(broker) ?? copies / brokers.length));
    }
    return { measure, surplus };
  }
}

/**
 * A partition that is more than a broker's share counts as just one share, the cap, so that the other brokers are held
 * to a share that they can reach. The cap stays above half the mean, or a few such partitions would weigh nothing.
 */
function* meanAndCap(
  loads: readonly { readonly copies: number; readonly load: number }[],
  brokers: number,
): Job<{ mean: number; cap: number }> {
  let mean: number | undefined;
  for (let cap = Number.POSITIVE_INFINITY; ; ) {
    let [rest, left, most] = [0, brokers, 0];
    yield* each(loads, ({ copies, load }) => {
      if (load > cap) left -= copies;
      else [rest, most] = [rest + copies * load, Math.max(most, load)];
    });
    cap = rest / Math.max(1, left);
    mean ??= cap;
    if (most <= cap || cap <= mean / 2 || left <= 1) return { mean, cap: Math.max(cap, mean / 2) };
  }
}
