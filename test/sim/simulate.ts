import { Dice } from '../world/dice.ts';
import { World } from '../world/world.ts';
import { FAULTY_MS, Faults } from './faults.ts';
import { History } from './history.ts';
import { LossBudget } from './loss-budget.ts';
import { checkLayout, isLaidOut, operations } from './operations.ts';
import { Producer } from './producer.ts';

/** A failed log may wait a minute for its next repair. */
const HEAL_WITHIN_MS = 150_000;

export interface Outcome {
  readonly acknowledged: number;
  readonly events: number;
  readonly elections: readonly string[];
}

/**
 * One run: a cluster under load and faults, which then heal. Rejects with the first promise that it sees broken.
 * With `operates`, each fault comes with a change of size, replicas, demotions or leader zones.
 */
export async function simulate(seed: number, print?: (line: string) => void, operates = false): Promise<Outcome> {
  const shape = new Dice(~seed);
  const settings = {
    'replica.lag.time.max.ms': shape.pick(['1500', '30000']),
    'replica.fetch.max.bytes': shape.pick(['100', '400', '1048576']),
    'leader.imbalance.check.interval.seconds': shape.pick(['3', '300']),
    'log.retention.check.interval.ms': '2000',
    'log.max.open.files': shape.pick(['8', '1000']),
    // Mostly off, so that a power cut finds much that is unsynced.
    'log.write.behind.bytes': seed % 4 === 3 ? '300' : '0',
  };
  const brokers = shape.pick(operates ? [4, 5, 6] : [3, 3, 3, 4, 5]);
  const zones = operates ? shape.pick([[], ['a', 'b'], ['a', 'b', 'c']]) : [];
  const world = new World({ seed, brokers, settings, zones, print });
  const history = new History(world);
  const rules = { flushes: shape.chance(0.25), losesData: shape.chance(0.7) };
  world.trace('rules', { ...rules, ...settings });
  await world.startAll();
  const producers = await startTraffic(world, history, rules.flushes);
  const watch = () => {
    history.checkAll();
    world.scheduler.after(100, watch);
  };
  watch();

  const budget = new LossBudget(rules.losesData);
  const faults = new Faults(world, { ...rules, budget });
  // Each run has only some kinds, so that rare combinations come up often.
  const kinds = shape.shuffled(Object.keys(faults.kinds)).slice(0, shape.int(3, 12));
  const maxGapMs = shape.pick([700, 2000, 4000]);
  for (const endMs = world.scheduler.nowMs + FAULTY_MS; world.scheduler.nowMs < endMs; ) {
    await world.run(world.dice.chance(0.3) ? world.dice.spread(1, 100) : world.dice.spread(100, maxGapMs));
    const kind = world.dice.pick(kinds);
    world.trace(`fault: ${kind}`);
    faults.kinds[kind]();
    if (operates) world.dice.pick(operations(world, faults, rules.losesData ? 3 : 1))();
  }

  world.trace('all faults heal');
  faults.healAll();
  await demandProgress(world, producers);
  history.checkAll();
  history.checkFiles();
  // Where every replica has rotted, none may be able to prove that a damaged batch was never committed.
  if (!budget.hasRotEverywhere) history.checkNothingIsGivenUp();
  checkLayout(world.image);
  const { elections } = world;
  if (elections.includes('unclean')) throw new Error('an election was unclean');
  return { acknowledged: history.acknowledged, events: world.scheduler.eventCount, elections };
}

async function startTraffic(world: World, history: History, flushes: boolean): Promise<Producer[]> {
  const { dice } = world;
  const producers: Producer[] = [];
  for (const name of dice.pick([['topic-a'], ['topic-a'], ['topic-a', 'topic-b']])) {
    const config = {
      'segment.ms': dice.pick(['1000', '5000', '604800000']),
      'index.interval.bytes': dice.pick(['0', '300', '4096']),
      ...(flushes && { 'flush.messages': '1' }),
      ...(dice.chance(0.15) && { 'retention.ms': '3000' }),
    };
    const created = await world.request('createTopics', { name, partitions: dice.int(1, 2), replicas: 3, config });
    if (!created.ok) throw new Error(created.message);
    for (let partition = 0; partition < created.value.partitions; partition++) {
      for (const mode of dice.chance(0.6) ? (['idempotent', 'acks=1'] as const) : (['idempotent'] as const)) {
        const producer = new Producer(
          world,
          history,
          { topicId: created.value.topicId, partition },
          producers.length,
          mode,
        );
        producer.start(dice.pick([40, 150, 400]));
        producers.push(producer);
      }
    }
  }
  return producers;
}

async function demandProgress(world: World, producers: readonly Producer[]): Promise<void> {
  const poll = async (what: string, holds: () => boolean) => {
    for (const endMs = world.scheduler.nowMs + HEAL_WITHIN_MS; !holds(); await world.run(100)) {
      for (const machine of world.machines) machine.start();
      if (world.scheduler.nowMs < endMs) continue;
      world.trace('stuck', { topics: [...world.image.topics.values()].map(({ partitions }) => partitions) });
      throw new Error(`no progress: ${what}`);
    }
  };
  const writers = producers.filter(({ acks }) => acks === 'all');
  const before = writers.map(({ acknowledged }) => acknowledged);
  await poll('writes are not acknowledged', () =>
    writers.every(({ acknowledged }, index) => acknowledged > before[index]),
  );
  for (const producer of producers) producer.pauseMs = undefined;
  let calmSinceMs = world.scheduler.nowMs;
  // Long enough for the scrubber to find what has rotted.
  await poll('the cluster does not settle', () => {
    if (
      !world.isHealthy ||
      !world.controller ||
      !isLaidOut(world.image) ||
      !producers.every(({ isIdle }) => isIdle) ||
      !isReplicated(world)
    )
      calmSinceMs = world.scheduler.nowMs;
    return world.scheduler.nowMs - calmSinceMs > 1500;
  });
}

function isReplicated({ machines }: World): boolean {
  const replicas = machines.flatMap(({ broker }) => [...(broker?.partitions.replicas() ?? [])]);
  return replicas.every(({ log }) => !log.failed && !log.needsRepair && log.highWatermark === log.endOffset);
}
