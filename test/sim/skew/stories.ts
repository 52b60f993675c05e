import { topicNamed } from '../../../broker/metadata/image.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import type { Traffic } from '../clients/traffic.ts';
import { expectRest, expectWithin } from '../progress.ts';

export const TOPIC = 'topic-skew';
export const WRITE_BYTES = 1000;
export const WAIT_MS = 6000;
/** The header of a batch, and that of its one record. */
const HEADER_BYTES = 70;
const MAX_ROUNDS = 3;

export interface Story {
  readonly brokers?: number;
  readonly zones?: readonly string[];
  readonly thresholdPercent?: number;
  readonly isPlacedByHand?: boolean;
  /** The traffic has just begun, and is even. */
  tell(scene: { world: World; traffic: Traffic; dice: Dice }): Promise<void>;
}

export const STORIES: Record<string, Story> = {
  // Writers pause at random, and a round goes by a handful of writes to each partition. So it may leave a skew that a
  // later one mends, but noise alone must start none. The checks go by the true rates, which the brokers never learn.
  'skews evened out': {
    async tell({ world, traffic, dice }) {
      traffic.skewTowards(dice.pick(world.machines));
      for (let rounds = 0; rounds <= MAX_ROUNDS; rounds++) {
        const [skew, waitMs] = [furthestFromMean(world, traffic), WAIT_MS * 2 ** rounds];
        const hasBegun = () => roundsIn(world) > rounds;
        if (skew > 0.15) await expectWithin(world, 5 * waitMs, 'load stays uneven', hasBegun);
        else {
          const unrest = await expectRest(world, 1.5 * waitMs).catch((error) => error);
          if (unrest === undefined) return;
          if (skew <= 0.05 || !hasBegun()) throw unrest;
        }
        await world.until('the round does not end', () => world.isHealthy);
        await world.run(3000);
      }
      throw new Error(`the cluster does not rest: it has made ${roundsIn(world)} rounds`);
    },
  },
  'swings waited out': {
    async tell({ world, traffic, dice }) {
      for (const [rounds, machine] of dice.shuffled(world.machines).slice(0, 2).entries()) {
        const [sinceMs, waitMs] = [world.scheduler.nowMs, WAIT_MS * 2 ** rounds];
        traffic.skewTowards(machine);
        await expectWithin(world, 10 * WAIT_MS, 'load stays uneven', () => roundsIn(world) > rounds);
        const tookMs = world.scheduler.nowMs - sinceMs;
        if (tookMs < waitMs) throw new Error(`a round comes early: after ${Math.round(tookMs)} of ${waitMs} ms`);
        await world.until('the round does not end', () => world.isHealthy);
      }
    },
  },
  'mild skews left alone': {
    // The writers' noise can neither take the skew to the threshold, nor explain it.
    thresholdPercent: 90,
    async tell({ world, traffic, dice }) {
      traffic.skewTowards(dice.pick(world.machines), 1.6 / world.machines.length);
      await expectNoRound(world, 'a load within the threshold is balanced');
    },
  },
  'placed topics left alone': {
    isPlacedByHand: true,
    async tell({ world, traffic, dice }) {
      traffic.skewTowards(dice.pick(world.machines));
      await expectNoRound(world, 'a topic that was placed by hand is balanced');
    },
  },
  // Only the other broker of its zone may relieve broker 0 of replicas. `MoveWatch` checks each move.
  'skews evened within zones': {
    brokers: 5,
    zones: ['a', 'b', 'c'],
    async tell({ world, traffic }) {
      const wasHot = partitionsIn(world).map(({ leader }) => leader === 0);
      const isRelieved = () => partitionsIn(world).some(({ replicas }, at) => wasHot[at] && !replicas.includes(0));
      traffic.skewTowards(world.machines[0]);
      await expectWithin(world, 10 * WAIT_MS, 'no replica moves', () => isRelieved() && world.isHealthy);
    },
  },
};

const partitionsIn = ({ image }: World) => topicNamed(image, TOPIC)?.partitions ?? [];
const roundsIn = ({ image }: World) => image.layout.balanceRounds ?? 0;

async function expectNoRound(world: World, complaint: string): Promise<void> {
  await world.run(3 * WAIT_MS);
  if (roundsIn(world) > 0) throw new Error(`${complaint}: a round has begun`);
}

/** Of the bytes that the brokers lead, as a part of their mean. */
function furthestFromMean(world: World, { weights }: Traffic): number {
  const led = world.machines.map(() => 0);
  for (const [index, { leader }] of partitionsIn(world).entries())
    led[leader] += weights[index] * WRITE_BYTES + HEADER_BYTES;
  const mean = (weights.length * (WRITE_BYTES + HEADER_BYTES)) / led.length;
  return Math.max(...led.map((bytes) => Math.abs(bytes / mean - 1)));
}
