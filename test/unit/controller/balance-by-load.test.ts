import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Loads } from '../../../broker/controller/balance/ask-loads.ts';
import { ClusterModel } from '../../../broker/controller/balance/cluster-model.ts';
import { evenLoad, type PlanLimits } from '../../../broker/controller/balance/load/even-load.ts';
import { LoadLedger } from '../../../broker/controller/balance/load/load-ledger.ts';
import { LoadWatch } from '../../../broker/controller/balance/load/load-watch.ts';
import { obstacleToRound } from '../../../broker/controller/balance/load/obstacles.ts';
import { type Move, moveOf, planMoves } from '../../../broker/controller/balance/plan-moves.ts';
import { startProbation } from '../../../broker/controller/decisions/probation.ts';
import { finish } from '../../../broker/host/scheduler.ts';
import { partitionKey, partitionOf, topicNamed } from '../../../broker/metadata/image.ts';
import { preferredLeader } from '../../../broker/metadata/layout.ts';
import { spreadOf } from '../../../broker/metadata/spread.ts';
import { decodeSnapshot, encodeSnapshot } from '../../support/metadata-text.ts';
import { Dice } from '../../world/dice.ts';
import { CONFIG, Decisions } from './harness.ts';

const [MB, GB] = [1024 ** 2, 1024 ** 3];
const [MINUTE, HOUR] = [60_000, 3_600_000];

/** One topic, `t`, whose partitions' loads are lists. */
class Cluster extends Decisions {
  /** Megabytes a second. */
  rates: number[];
  requests: number[] = [];
  sizes: number[] = [];
  room = new Map<number, number>();
  nowMs = 0;
  watch = new LoadWatch(CONFIG, 0);

  constructor(sites: number | (string | null)[], partitions: number, replicas: number, leaderZones?: string[]) {
    super(typeof sites === 'number' ? Array(sites).fill(null) : sites);
    this.commit((commit) => commit.imageBuilder.raiseFormat(2));
    this.ask('createTopics', { name: 't', partitions, replicas, leaderZones, config: {} });
    this.rates = Array(partitions).fill(1);
    for (const id of this.image.brokers.keys()) this.room.set(id, 1000 * GB);
  }

  get partitions() {
    return topicNamed(this.image, 't').partitions;
  }

  get loads(): Loads {
    const byKey = <Value>(values: Value[]) =>
      new Map(values.map((value, partition) => [partitionKey({ ...this.id, partition }), value]));
    const traffic = this.rates.map((rate, at) => ({
      bytesIn: rate * MB,
      bytesOut: 0,
      requests: this.requests[at] ?? 0,
    }));
    return { sizes: byKey(this.sizes), traffic: byKey(traffic), room: this.room, silent: [] };
  }

  /** Puts this share of 100 MB a second on the partitions that the broker leads now. */
  skew(broker: number, share = 0.8): number[] {
    const hot = this.partitions.filter(({ leader }) => leader === broker).length;
    const rest = this.partitions.length - hot;
    this.rates = this.partitions.map(({ leader }) => 100 * (leader === broker ? share / hot : (1 - share) / rest));
    return this.rates;
  }

  /** Each broker's led load over the mean. */
  shares(loads = this.rates): number[] {
    const led = [...this.image.brokers.keys()].map((id) =>
      sum(loads.filter((_, at) => this.partitions[at].leader === id)),
    );
    return led.map((load) => (load * led.length) / sum(led));
  }

  ledger(): LoadLedger {
    const model = finish(ClusterModel.of(this.image, this.loads.sizes));
    model.keepsManual = true;
    return finish(LoadLedger.of(model, this.loads, CONFIG));
  }

  round(limits: Partial<PlanLimits> = {}): Move[] {
    return this.make(finish(evenLoad(this.ledger(), { room: this.room, ...limits })).changed.map(moveOf));
  }

  /** As `tidemark balance` does. */
  balance(keepManual = true): Move[] {
    this.ask('changeLayout', { balance: true, keepManual });
    const moves = finish(planMoves(this.image, this.loads, true, CONFIG));
    this.ask('changeLayout', { balance: false });
    return this.make(moves);
  }

  make(moves: readonly Move[]): Move[] {
    this.commit((commit) => {
      for (const move of moves) {
        const state = { ...partitionOf(commit.image, move), replicas: move.to, isr: move.to };
        commit.imageBuilder.setPartition(move, { ...state, leader: preferredLeader(commit.image, state) });
      }
    });
    return [...moves];
  }

  /** Looks whenever one is due, and gives the times of the rounds. */
  run(forMs: number, ratesAt: (nowMs: number) => number[] = () => this.rates): number[] {
    const times: number[] = [];
    for (const endMs = this.nowMs + forMs; this.nowMs < endMs; this.nowMs += 2000) {
      if (!this.watch.isDue(this.nowMs)) continue;
      this.rates = ratesAt(this.nowMs);
      const { moves, rounds } = finish(this.watch.look(this.image, this.loads, this.nowMs));
      if (rounds !== (this.image.layout.balanceRounds ?? 0)) {
        this.commit((commit) => commit.setLayout({ ...commit.image.layout, balanceRounds: rounds }));
      }
      if (moves.length === 0) continue;
      this.make(moves);
      times.push(this.nowMs);
    }
    return times;
  }
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const copies = (moves: Move[]) => moves.filter(({ from, to }) => to.some((id) => !from.includes(id)));
const furthest = (shares: number[]) => Math.max(...shares.map((share) => Math.abs(share - 1)));

/** The least that `furthest` can be, by trying every way to share out the rates. */
function optimum([rate, ...others]: number[], led: number[]): number {
  if (rate === undefined) return furthest(led.map((load) => (load * led.length) / sum(led)));
  // Brokers that carry the same are interchangeable.
  return Math.min(...[...new Set(led)].map((load) => optimum(others, led.with(led.indexOf(load), load + rate))));
}

describe('a plan', () => {
  test.each([
    [3, 18, 3],
    [3, 30, 3],
    [3, 30, 1],
    [4, 16, 3],
    [4, 40, 3],
    [5, 50, 3],
    [5, 60, 2],
    [8, 160, 3],
  ])(
    'evens out four fifths on one of %i brokers, with %i partitions of %i replicas',
    (brokers, partitions, replicas) => {
      const cluster = new Cluster(brokers, partitions, replicas);
      cluster.skew(1);
      const moves = cluster.round();
      expect(furthest(cluster.shares())).toBeLessThan(0.15);
      if (replicas === brokers) expect(copies(moves)).toEqual([]);
      expect(cluster.round()).toEqual([]);
    },
  );

  test.each([
    [3, 6, 3],
    [3, 9, 1],
    [4, 8, 3],
  ])('misses its aim only where the best assignment does: %i brokers, %i partitions', (brokers, count, replicas) => {
    for (let seed = 0; seed < 6; seed++) {
      const [cluster, dice] = [new Cluster(brokers, count, replicas), new Dice(seed)];
      if (seed === 0) cluster.skew(1);
      else cluster.rates = cluster.partitions.map(({ leader }) => dice.spread(2, 12) * (leader === 1 ? 2 : 1));
      cluster.round();
      const best = optimum(cluster.rates, Array(brokers).fill(0));
      expect(furthest(cluster.shares())).toBeLessThan(Math.max(0.15, best + 0.01));
    }
  });

  test('is not held up by a heavy partition that only several light ones can make up for', () => {
    for (let seed = 0; seed < 20; seed++) {
      const [cluster, dice] = [new Cluster(3, 18, 3), new Dice(seed)];
      cluster.rates = cluster.skew(1).map((rate) => ((rate + 0.5) * dice.int(85, 115)) / 100);
      cluster.round();
      expect(furthest(cluster.shares())).toBeLessThan(0.1);
    }
  });

  test('evens out many small requests, and bytes with them', () => {
    const cluster = new Cluster(3, 30, 3);
    cluster.requests = cluster.partitions.map(({ leader }) => (leader === 0 ? 800 : 100));
    cluster.round();
    expect(furthest(cluster.shares(cluster.requests))).toBeLessThan(0.15);
    expect(furthest(cluster.shares())).toBeLessThan(0.15);
  });

  test('trades a heavy partition for a light one where no single move helps', () => {
    const cluster = new Cluster(2, 4, 2);
    const rates = [
      [30, 30],
      [20, 20],
    ];
    cluster.rates = cluster.partitions.map(({ leader }) => rates[leader].pop());
    expect(cluster.round()).toHaveLength(2);
    expect(cluster.shares()).toEqual([1, 1]);
  });

  test("leaves a partition that is more than a broker's share where it is, and evens out the others", () => {
    const cluster = new Cluster(4, 40, 4);
    cluster.rates[0] = 100;
    const { leader } = cluster.partitions[0];
    expect(cluster.round().map(({ partition }) => partition)).not.toContain(0);
    const others = cluster.shares().filter((_, id) => id !== leader);
    expect(Math.max(...others) - Math.min(...others)).toBeLessThan(0.15);
    expect(cluster.ledger().isUneven).toBe(false);
  });

  test('moves nothing in a quiet cluster, whatever its sizes', () => {
    const cluster = new Cluster(3, 30, 1);
    cluster.sizes = cluster.skew(0).map((rate) => rate * GB);
    cluster.rates = cluster.rates.map((rate) => rate / 2000);
    expect(cluster.round()).toEqual([]);
  });

  test('evens out sizes, as far as volumes have room and the round may copy', () => {
    const cluster = new Cluster(3, 30, 1);
    cluster.sizes = cluster.partitions.map(({ leader }) => (leader === 0 ? 8 : 1) * GB);
    const held = () => cluster.shares(cluster.sizes);
    const copied = (moves: Move[]) => sum(moves.map(({ partition }) => cluster.sizes[partition]));
    expect(copied(cluster.round({ maxCopyBytes: 9 * GB }))).toBeLessThanOrEqual(9 * GB);
    expect(held()[0]).toBeLessThan(2.3);
    expect(cluster.round({ room: new Map() })).toEqual([]);
    cluster.round();
    expect(furthest(held())).toBeLessThan(0.2);
  });

  test('keeps every rule, gains with each round, and comes to an end', () => {
    const sites = fc.array(fc.constantFrom('a/1', 'a/2', 'b/3', 'b/4', 'c/5', 'c/6'), { minLength: 3, maxLength: 6 });
    const load = fc.oneof(fc.integer({ min: 0, max: 5 }), fc.integer({ min: 0, max: 200 }));
    const loads = fc.array(fc.tuple(load, load, load), { minLength: 3, maxLength: 20 });
    const options = fc.record({ replicas: fc.integer({ min: 1, max: 3 }), demotes: fc.boolean(), pins: fc.boolean() });
    const property = fc.property(sites, loads, options, (sites, loads, { replicas, demotes, pins }) => {
      const cluster = new Cluster(sites, loads.length, replicas, pins ? [sites[1][0]] : undefined);
      if (demotes) cluster.ask('changeLayout', { demoted: [0] });
      cluster.rates = loads.map(([rate]) => rate);
      cluster.requests = loads.map(([, requests]) => 100 * requests);
      cluster.sizes = loads.map(([, , size]) => size * GB);
      for (let rounds = 0; ; rounds++) {
        const [before, spread, partitions] = [cluster.ledger(), spreadOf(cluster.image), cluster.partitions];
        cluster.room.set(2, 50 * GB);
        const moves = cluster.round();
        if (moves.length === 0) break;
        expect(rounds).toBeLessThan(6);
        expect(cluster.ledger().cost).toBeLessThan(before.cost - before.minGain);
        expect(spreadOf(cluster.image).sharingNode).toBeLessThanOrEqual(spread.sharingNode);
        expect(spreadOf(cluster.image).sharingZone).toBeLessThanOrEqual(spread.sharingZone);
        const givenTo = (id: number) => moves.filter(({ from, to }) => to.includes(id) && !from.includes(id));
        expect(sum(givenTo(2).map(({ partition }) => cluster.sizes[partition]))).toBeLessThan(50 * GB);
        if (demotes) expect(givenTo(0)).toEqual([]);
        for (const { partition, from, to } of moves) {
          expect(new Set(to).size).toBe(replicas);
          expect(to.filter((id) => !from.includes(id)).length).toBeLessThanOrEqual(1);
          if (pins && sites[from[0]][0] === sites[1][0]) expect(sites[to[0]][0]).toBe(sites[1][0]);
          if (demotes && partitions[partition].leader !== 0) expect(cluster.partitions[partition].leader).not.toBe(0);
        }
      }
    });
    const ledByDemoted = [
      Array(4).fill('a/1'),
      [0, 1, 0, 0, 1, 30].map((requests, at) => [Number(at === 4), requests, 0]),
      { replicas: 1, demotes: true, pins: false },
    ];
    fc.assert(property, { numRuns: 40, examples: [ledByDemoted] });
  });
});

describe('a balancing on request', () => {
  test('goes by load, after which neither another nor the controller moves anything', () => {
    const cluster = new Cluster(3, 30, 3);
    cluster.skew(0);
    cluster.balance();
    expect(furthest(cluster.shares())).toBeLessThan(0.1);
    expect([cluster.balance(), cluster.round()]).toEqual([[], []]);
  });

  test('does not even out the counts that a round has left', () => {
    const cluster = new Cluster(3, 60, 3);
    cluster.skew(0);
    cluster.run(2 * MINUTE);
    expect(cluster.partitions.filter(({ leader }) => leader === 0).length).toBeLessThan(18);
    expect(cluster.balance()).toEqual([]);
  });

  test('leaves uneven counts where the load needs them', () => {
    const cluster = new Cluster(3, 30, 3);
    cluster.rates[0] = 14;
    cluster.balance();
    expect(cluster.partitions.filter(({ leader }) => leader === cluster.partitions[0].leader).length).toBeLessThan(4);
    expect(cluster.balance()).toEqual([]);
  });
});

describe('topics that were placed by hand', () => {
  test.each<[string, (cluster: Cluster) => unknown]>([
    ['a reassignment', (it) => it.ask('reassignPartitions', { ...it.id, replicas: it.state.replicas })],
    ['added partitions', (it) => it.ask('createPartitions', { name: 't', count: 31, assignment: [[0, 1, 2]] })],
    ['a wish', (it) => it.ask('changeTopics', { name: 't', autoBalance: false })],
  ])('by %s stay until they are handed back', (_, place) => {
    const cluster = new Cluster(3, 30, 3);
    place(cluster);
    cluster.image = decodeSnapshot(encodeSnapshot(cluster.image));
    cluster.skew(0);
    expect([cluster.round(), cluster.balance()]).toEqual([[], []]);
    cluster.ask('changeTopics', { name: 't', autoBalance: true });
    expect(cluster.round()).not.toEqual([]);
  });

  test('are moved by a balancing of everything', () => {
    const cluster = new Cluster(3, 3, 3);
    cluster.ask('createTopics', { name: 'own', assignment: Array(6).fill([0, 1, 2]), config: {} });
    expect(cluster.balance().filter(({ topicId }) => topicId !== cluster.id.topicId)).toEqual([]);
    expect(cluster.balance(false)).toHaveLength(4);
  });

  test('are not recorded at format 1, where nothing is balanced unasked', () => {
    const cluster = Decisions.withTopic();
    expect(topicNamed(cluster.image, 't').isManual).toBeUndefined();
    const refusal = { ok: false, message: expect.stringContaining('tidemark format upgrade') };
    expect(cluster.ask('changeLayout', { autoBalance: true })).toMatchObject(refusal);
    expect(cluster.ask('changeTopics', { name: 't', autoBalance: false })).toMatchObject(refusal);
  });
});

describe('over time', () => {
  test('a steady skew gets one round, after the wait', () => {
    const cluster = new Cluster(3, 18, 3);
    cluster.skew(0);
    expect(cluster.run(HOUR)).toEqual([MINUTE]);
  });

  test('noise moves nothing, with or without a partition above a share', () => {
    const cluster = new Cluster(3, 12, 3);
    const dice = new Dice(1);
    const noisy = (first: number) => () => cluster.rates.map((_, at) => ((at ? 1 : first) * dice.int(50, 150)) / 100);
    expect(cluster.run(HOUR, noisy(1))).toEqual([]);
    expect(cluster.run(HOUR, noisy(30))).toHaveLength(1);
  });

  test.each([0, 1, 2, 3])('heavy noise hides no lasting skew, and gets few rounds (%i)', (seed) => {
    const [cluster, dice] = [new Cluster(3, 30, 3), new Dice(seed)];
    const rates = cluster.skew(1);
    const rounds = cluster.run(HOUR, () => rates.map((rate) => 2 * rate * dice.random()));
    expect(furthest(cluster.shares(rates))).toBeLessThan(0.15);
    expect(rounds.length).toBeLessThanOrEqual(4);
  });

  /** Each rate is drawn anew from 0 to twice its mean about every `holdMs`, and averaged over 20 s as by a broker. */
  function wandering(means: number[], holdMs: number, seed: number) {
    const dice = new Dice(seed);
    const draw = (mean: number) => 2 * mean * dice.random();
    let [rates, averages, atMs] = [means.map(draw), means, 0];
    return (nowMs: number) => {
      for (; atMs < nowMs; atMs += 2000) {
        rates = rates.map((rate, at) => (dice.chance(2000 / holdMs) ? draw(means[at]) : rate));
        averages = averages.map((average, at) => average + (rates[at] - average) / 10);
      }
      return averages;
    };
  }

  test.each([10_000, 30_000, 120_000])('an even load gets no round from rates that change every %i ms', (holdMs) => {
    const cluster = new Cluster(3, 30, 3);
    expect(cluster.run(HOUR, wandering(cluster.rates, holdMs, 1))).toEqual([]);
  });

  test('a skew that is no larger than the noise is balanced once it has lasted', () => {
    const cluster = new Cluster(3, 30, 3);
    const rates = cluster.skew(1, 1.3 / 3);
    cluster.run(HOUR / 2, wandering(rates, 30_000, 1));
    expect(furthest(cluster.shares(rates))).toBeLessThan(0.15);
  });

  test('a clear skew is balanced within minutes, also while a smaller one is in doubt', () => {
    const cluster = new Cluster(3, 30, 3);
    expect(cluster.run(10 * MINUTE, wandering(cluster.skew(1, 1.25 / 3), 30_000, 2))).toEqual([]);
    const rates = cluster.skew(0);
    expect(cluster.run(3 * MINUTE, () => rates)).toHaveLength(1);
    expect(furthest(cluster.shares())).toBeLessThan(0.15);
  });

  /** Two partitions of different brokers are heavy in turn, so that no assignment suits both phases. */
  function swinging(cluster: Cluster, phaseMs: number) {
    return (nowMs: number) => cluster.rates.map((_, at) => (at === Math.floor(nowMs / phaseMs) % 2 ? 5 : 1));
  }

  test.each([
    [0.7, 0, 1],
    [20, 5, 7],
  ])('a load that swings every %d minutes gets %i rounds at most, and then none', (minutes, most, hours) => {
    const cluster = new Cluster(3, 12, 3);
    const load = swinging(cluster, minutes * MINUTE);
    expect(cluster.run(6 * minutes * MINUTE, load).length).toBeLessThanOrEqual(most);
    expect(cluster.run(hours * HOUR, load)).toEqual([]);
  });

  test('a new controller keeps the longer wait, which a long calm halves', () => {
    const cluster = new Cluster(3, 12, 3);
    const load = swinging(cluster, 5 * MINUTE);
    const rounds = cluster.run(HOUR, load).length;
    cluster.watch = new LoadWatch(CONFIG, cluster.nowMs);
    expect(cluster.run(HOUR, load)).toEqual([]);
    cluster.rates = cluster.partitions.map(() => 0);
    cluster.run(6 * HOUR + MINUTE);
    expect(cluster.image.layout.balanceRounds).toBe(rounds - 1);
  });

  test('large partitions are copied only once the skew has lasted as long as that takes, and as one round', () => {
    const cluster = new Cluster(3, 18, 1);
    cluster.sizes = cluster.skew(0).map(() => 20 * GB);
    const times = cluster.run(2 * HOUR);
    expect(times[0]).toBeGreaterThanOrEqual((1000 * 20 * GB) / CONFIG['reassignment.bytes.per.second']);
    expect(times.length).toBeGreaterThan(cluster.image.layout.balanceRounds);
    expect(furthest(cluster.shares())).toBeLessThan(0.15);
  });
});

test('no round begins while the cluster is unwell or changing', () => {
  const obstacleAfter = (change: (cluster: Cluster) => unknown) => {
    const cluster = new Cluster(4, 4, 3);
    change(cluster);
    return obstacleToRound(cluster.image);
  };
  const probation = { reason: 'slow_loop', evidence: '', sinceMs: 0, holdMs: 0 };
  expect(obstacleAfter(() => {})).toBeUndefined();
  expect(obstacleAfter((it) => it.ask('changeLayout', { demoted: [1] }))).toBeUndefined();
  expect(obstacleAfter((it) => it.change('fence', 1))).toBe('broker 1 is down');
  expect(obstacleAfter((it) => it.restart(1))).toBe('partitions are under-replicated');
  expect(obstacleAfter((it) => it.commit((commit) => startProbation(commit, 1, probation)))).toMatch('on probation');
  expect(obstacleAfter((it) => it.ask('changeLayout', { brokers: 3 }))).toMatch('being removed');
  expect(obstacleAfter((it) => it.ask('changeLayout', { balance: true }))).toMatch('another balancing');
  expect(obstacleAfter((it) => it.ask('reassignPartitions', { ...it.id, replicas: [0, 1, 2, 3] }))).toMatch('moved');
});

test('planning for 20,000 partitions pauses at least once for every few hundred', () => {
  const cluster = new Cluster(3, 1000, 3);
  const [first] = cluster.image.topics.values();
  const partitions = Array.from({ length: 20_000 }, (_, at) => first.partitions[at % 1000]);
  const image = { ...cluster.image, topics: new Map([[first.id, { ...first, partitions }]]) };
  cluster.rates = partitions.map(({ leader }) => (leader === 0 ? 8 : 1));
  const ledger = finish(LoadLedger.of(finish(ClusterModel.of(image, new Map())), cluster.loads, CONFIG));
  let [asked, most] = [0, 0];
  const gainOf = ledger.gainOf.bind(ledger);
  ledger.gainOf = (...args) => {
    most = Math.max(most, ++asked);
    return gainOf(...args);
  };
  for (const _ of evenLoad(ledger, { room: cluster.room })) asked = 0;
  expect(ledger.isUneven).toBe(false);
  expect(most).toBeLessThan(300);
});
