import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { ElectionFacts } from '../../../broker/controller/decisions/elect-leader.ts';
import {
  nextPartitionState,
  type PartitionChange,
  type WantedChange,
} from '../../../broker/controller/decisions/next-partition-state.ts';
import { topicConfigOf } from '../../../broker/metadata/configs.ts';
import type { BrokerState } from '../../../broker/metadata/entities/brokers.ts';
import type { PartitionState } from '../../../broker/metadata/entities/topics.ts';
import { EMPTY_IMAGE, NO_LEADER } from '../../../broker/metadata/image.ts';

const BROKERS = [0, 1, 2, 3, 4];
const EMPTY = { adding: [], removing: [], elr: [], remembered: [], offline: [], leaderEpoch: 5, partitionEpoch: 9 };
const HEALTHY: PartitionState = { ...EMPTY, replicas: [0, 1, 2], isr: [0, 1, 2], leader: 0 };

interface Cluster {
  fenced?: number[];
  demoted?: number[];
  minIsr?: number;
  unclean?: 'enabled' | 'ordered';
  /** By broker id, as last epoch and end offset. */
  logEnds?: Record<number, [number, number] | undefined>;
}

function factsOf({ fenced = [], demoted = [], minIsr = 2, unclean, logEnds = {} }: Cluster): ElectionFacts {
  const brokers = new Map(BROKERS.map((id) => [id, { id, fenced: fenced.includes(id) } as BrokerState]));
  const config = { 'min.insync.replicas': `${minIsr}`, 'unclean.leader.election.enable': `${unclean === 'enabled'}` };
  return {
    image: { brokers, layout: { ...EMPTY_IMAGE.layout, demoted } },
    config: topicConfigOf(EMPTY_IMAGE, { id: '', name: 't', partitions: [], config }),
    isUncleanOrdered: unclean === 'ordered',
    logEndOf: (id) =>
      logEnds[id] && { lastEpoch: logEnds[id][0], endOffset: logEnds[id][1], lacksFirstSegments: false },
  };
}

interface Case extends Cluster, Omit<WantedChange, 'state'> {
  before?: Partial<PartitionState>;
  wanted?: Partial<PartitionState>;
}

const LEADERLESS = { leader: NO_LEADER, isr: [] };
const MOVING = { replicas: [1, 2, 3, 0], adding: [3], removing: [0] };

/** The third column has what differs from the wanted state, apart from the partition epoch. */
const CASES: [string, Case, Partial<PartitionState>, PartitionChange['election']?][] = [
  ['a follower leaves in the same leader epoch', { wanted: { isr: [0, 1] } }, {}],
  ['a proposal that changes nothing is answered', { answersProposal: true }, {}],
  ['a failed log starts a leader epoch', { wanted: { isr: [0, 1], offline: [2] } }, { leaderEpoch: 6 }],
  ['a lost leader is followed from the ISR', { wanted: { isr: [2, 1] } }, { leader: 1, leaderEpoch: 6 }, 'isr'],
  ['a demoted follower comes last', { wanted: { isr: [1, 2] }, demoted: [1] }, { leader: 2, leaderEpoch: 6 }, 'isr'],
  ['a demoted leader hands over', { demoted: [0, 1] }, { leader: 2, leaderEpoch: 6 }, 'isr'],
  [
    'a preferred election keeps its kind',
    { wanted: { leader: 1 }, election: 'preferred' },
    { leaderEpoch: 6 },
    'preferred',
  ],
  [
    'an election starts an epoch even if the leader gets its place back',
    { wanted: { leader: 1 }, election: 'isr', answersProposal: true, demoted: [1] },
    { leader: 0, leaderEpoch: 6 },
    'isr',
  ],
  [
    'a choice that falls out of the ISR keeps its kind',
    { wanted: { leader: 2, isr: [1] }, election: 'preferred' },
    { leader: 1, leaderEpoch: 6 },
    'preferred',
  ],
  [
    'the last in-sync replica leaves no leader',
    { wanted: { isr: [], elr: [0] }, fenced: [0] },
    { leader: NO_LEADER, leaderEpoch: 6 },
  ],
  [
    'an eligible replica leads, and the others stay eligible',
    { before: { ...LEADERLESS, elr: [0, 2] }, fenced: [0] },
    { leader: 2, isr: [2], elr: [0], leaderEpoch: 6 },
    'elr',
  ],
  [
    'the longest remembered log leads, by epoch first',
    { before: { ...LEADERLESS, remembered: [0, 1] }, logEnds: { 0: [1, 90], 1: [2, 10], 2: [3, 99] } },
    { leader: 1, isr: [1], remembered: [0], leaderEpoch: 6 },
    'remembered',
  ],
  [
    'an unclean election leaves nobody eligible',
    { before: { ...LEADERLESS, elr: [0] }, fenced: [0], unclean: 'ordered', logEnds: { 1: [1, 5], 2: [1, 6] } },
    { leader: 2, isr: [2], elr: [], leaderEpoch: 6 },
    'unclean',
  ],
  [
    'a reassignment that drops the leader elects another',
    { before: MOVING, wanted: { isr: [0, 1, 2, 3] } },
    { replicas: [1, 2, 3], adding: [], removing: [], isr: [1, 2, 3], leader: 1, leaderEpoch: 6 },
    'isr',
  ],
  [
    'a reassignment waits for min ISR among those that stay',
    { before: { ...MOVING, isr: [0] }, wanted: { isr: [0, 3] } },
    {},
  ],
  [
    'an unclean election that completes a reassignment is still reported',
    {
      before: { ...LEADERLESS, replicas: [1, 0], adding: [1], removing: [0] },
      fenced: [0],
      unclean: 'enabled',
      logEnds: { 1: [0, 0] },
    },
    { replicas: [1], adding: [], removing: [], isr: [1], leader: 1, leaderEpoch: 6 },
    'unclean',
  ],
];

const UNCHANGED: [string, Case][] = [
  ['a healthy partition', {}],
  ['a demoted leader with no other in sync', { before: { isr: [0] }, demoted: [0] }],
  [
    'an eligible replica that is down',
    { before: { ...LEADERLESS, elr: [0], remembered: [1] }, fenced: [0], logEnds: { 1: [1, 1] } },
  ],
  [
    'a remembered replica that has not answered',
    { before: { ...LEADERLESS, remembered: [0, 1] }, logEnds: { 0: [1, 1] } },
  ],
  ['a new replica that is not in sync', { before: MOVING }],
  ['a lower factor while one that stays is not in sync', { before: { removing: [2], isr: [0, 2] }, minIsr: 1 }],
];

function decide({ before, wanted, election, answersProposal, ...cluster }: Case) {
  const present = { ...HEALTHY, ...before };
  const state = { ...present, ...wanted };
  return { state, change: nextPartitionState(present, { state, election, answersProposal }, factsOf(cluster)) };
}

test.each(CASES)('%s', (...[, given, differences, election]) => {
  const { state, change } = decide(given);
  expect(change).toEqual({ state: { ...state, ...differences, partitionEpoch: 10 }, election, heldOut: [] });
});

test.each(UNCHANGED)('nothing changes for %s', (_, given) => {
  expect(decide(given).change).toBeUndefined();
});

const replicaOf = fc.record({
  set: fc.constantFrom('isr', 'isr', 'elr', 'remembered', 'none', 'offline'),
  move: fc.constantFrom('none', 'none', 'none', 'adding', 'removing'),
  isFenced: fc.constantFrom(false, false, true),
  isDemoted: fc.constantFrom(false, false, true),
  logEnd: fc.option(fc.tuple(fc.nat(2), fc.nat(2)), { nil: undefined }),
});

/** Any state that a decision may want. As every decision sees to, its ISR has no fenced broker and no failed log. */
const situations = fc
  .record({
    replicas: fc.shuffledSubarray(BROKERS, { minLength: 1 }),
    roles: fc.array(replicaOf, { minLength: BROKERS.length, maxLength: BROKERS.length }),
    leader: fc.constantFrom(NO_LEADER, ...BROKERS),
    minIsr: fc.integer({ min: 1, max: 3 }),
    unclean: fc.constantFrom(undefined, undefined, 'enabled', 'ordered'),
  })
  .map(({ replicas, roles, leader, minIsr, unclean }) => {
    const those = (matches: (role: (typeof roles)[number]) => boolean) => replicas.filter((id) => matches(roles[id]));
    const [isr, elr, remembered, offline] = ['isr', 'elr', 'remembered', 'offline'].map((name) =>
      those(({ set }) => set === name),
    );
    // One replica is there both before and after the reassignment.
    const [adding, removing] = ['adding', 'removing'].map((name) =>
      those(({ move }) => move === name).filter((id) => id !== replicas[0]),
    );
    const cluster = {
      fenced: those(({ isFenced, set }) => isFenced && set !== 'isr'),
      demoted: those(({ isDemoted }) => isDemoted),
      logEnds: roles.map(({ logEnd }) => logEnd),
      minIsr,
      unclean,
    };
    const before = { ...EMPTY, replicas, adding, removing, isr, elr, remembered, offline, leader };
    const change = nextPartitionState(deepFrozen(before), { state: before, answersProposal: true }, factsOf(cluster));
    return { before, cluster, after: change?.state as PartitionState, election: change?.election };
  });

type Situation = typeof situations extends fc.Arbitrary<infer Value> ? Value : never;

function deepFrozen(state: PartitionState): PartitionState {
  for (const field of Object.values(state)) Object.freeze(field);
  return Object.freeze(state);
}

describe('in any situation', () => {
  const samples = fc.sample(situations, { numRuns: 5000, seed: 1 });
  const isElected = ({ before, after }: Situation) => after.leader !== NO_LEADER && after.leader !== before.leader;

  /** Fails also if too few situations put the rule to the test. */
  function rule(name: string, applies: (situation: Situation) => boolean, check: (situation: Situation) => void) {
    test(name, () => {
      const relevant = samples.filter(applies);
      expect(relevant.length).toBeGreaterThan(20);
      for (const situation of relevant) {
        try {
          check(situation);
        } catch (cause) {
          throw new Error(JSON.stringify(situation), { cause });
        }
      }
    });
  }

  rule(
    'a leader is in the ISR, up, and has a log that works',
    ({ after }) => after.leader !== NO_LEADER,
    ({ after, cluster }) => {
      expect(after.isr).toContain(after.leader);
      expect([...cluster.fenced, ...after.offline]).not.toContain(after.leader);
    },
  );

  rule(
    'a partition has no leader only if no in-sync or eligible replica is up',
    ({ after }) => after.leader === NO_LEADER,
    ({ before, cluster, election }) => {
      expect([...before.isr, ...before.elr].filter((id) => !cluster.fenced.includes(id))).toEqual([]);
      expect(election).toBeUndefined();
    },
  );

  rule(
    'a new leader has a new epoch, and comes from the set that the election names',
    isElected,
    ({ before, after, election, cluster }) => {
      expect(after.leaderEpoch).toBe(before.leaderEpoch + 1);
      const { isr, elr, remembered, replicas } = before;
      expect({ isr, elr, remembered, unclean: cluster.unclean ? replicas : [] }[election as string]).toContain(
        after.leader,
      );
    },
  );

  rule(
    'a remembered replica leads only after all have answered, and if none reaches further',
    ({ election }) => election === 'remembered',
    ({ before, after, cluster }) => {
      const reachOf = (id: number) =>
        cluster.logEnds[id] ? 10 * cluster.logEnds[id][0] + cluster.logEnds[id][1] : Number.NaN;
      expect([...before.isr, ...before.elr]).toEqual([]);
      expect(before.remembered.filter((id) => !(reachOf(id) <= reachOf(after.leader)))).toEqual([]);
    },
  );

  rule(
    'an unclean election passes over no safe replica, and leaves none eligible or remembered',
    ({ election }) => election === 'unclean',
    ({ before, after, cluster }) => {
      expect([...before.isr, ...before.elr].filter((id) => !cluster.fenced.includes(id))).toEqual([]);
      expect(after).toMatchObject({ isr: [after.leader], elr: [], remembered: [] });
    },
  );

  rule(
    'a demoted broker leads only if all in sync are demoted',
    ({ after, cluster }) => cluster.demoted.includes(after.leader),
    ({ after, cluster }) => {
      expect(cluster.demoted).toEqual(expect.arrayContaining([...after.isr]));
    },
  );

  rule(
    'replicas are dropped only when the new ones are in sync and min ISR holds',
    ({ before, after }) => after.replicas.length < before.replicas.length,
    ({ before, after, cluster }) => {
      expect(after.replicas).toEqual(before.replicas.filter((id) => !before.removing.includes(id)));
      expect(after.isr).toEqual(expect.arrayContaining([...before.adding]));
      expect(after.isr.length).toBeGreaterThanOrEqual(Math.min(cluster.minIsr, after.replicas.length));
      expect(after.leaderEpoch).toBe(before.leaderEpoch + 1);
    },
  );

  rule(
    'only a leader is added to the ISR, the sets stay apart, and a second look changes nothing',
    () => true,
    ({ before, after, cluster }) => {
      const members = [...after.isr, ...after.elr, ...after.remembered];
      expect([...before.isr, after.leader]).toEqual(expect.arrayContaining([...after.isr]));
      expect(after.replicas.filter((id) => members.includes(id))).toHaveLength(members.length);
      expect(after.partitionEpoch).toBe(before.partitionEpoch + 1);
      expect(nextPartitionState(after, { state: after }, factsOf(cluster))).toBeUndefined();
    },
  );
});
