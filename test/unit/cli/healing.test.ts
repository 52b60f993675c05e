import { expect, test } from 'vitest';
import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { factsOf, PARTITION, summaryOf } from './facts.ts';

const NO_BROKER = { reason: 'no_broker', message: 'No other broker lacks them.' };
const OVERDUE = { forMs: 40 * 60_000, dueInMs: 0, overdue: true };
const ADD_A_BROKER = `kubectl patch tmc/events --type merge -p '{"spec":{"brokers":4}}'`;
const FOLLOW = 'tidemark reassign --status';

const movesOf = (count: number) => ({
  reassignments: Array(count).fill({ ...PARTITION, adding: [] }),
  throttleBytesPerSecond: null,
});
const down = (state: object, replicas = 30, moves = 0) =>
  factsOf({
    brokers: {
      2: { state: 'fenced', leaders: 0, replicas, down: { forMs: 600_000, overdue: false, moving: 0, ...state } },
    },
    reports: { 2: { answered: false, reason: 'refused' } },
    moves: movesOf(moves),
  });

test.each([
  [down({ dueInMs: 1_200_000 }), '10m. If it stays down, its replicas are rebuilt elsewhere in about 20m.', undefined],
  [down({}), '10m. Its replicas are not rebuilt, since broker.replace.after.ms is -1.', undefined],
  [
    down({ ...OVERDUE, moving: 4 }, 30, 4),
    '40m. Its replicas are being rebuilt elsewhere: 30 left, 4 under way.',
    FOLLOW,
  ],
  [
    down({ ...OVERDUE, obstacle: NO_BROKER }),
    `40m. It cannot be replaced by other brokers. ${NO_BROKER.message}`,
    ADD_A_BROKER,
  ],
  [down(OVERDUE, 0), '40m. Other brokers hold all its replicas now.', undefined],
])('a broker that is down is one finding, which says what becomes of its replicas (%#)', (facts, told, command) => {
  expect(summaryOf(facts)).toEqual(['BrokerDown 2']);
  const [{ evidence, remedies }] = diagnose(facts);
  expect(evidence.slice(-2).join(' ')).toBe(`It has been down for at least ${told}`);
  expect(remedies[2]?.command).toBe(command);
});

test('the command that adds a broker counts those that have yet to join', () => {
  const facts = { ...down({ ...OVERDUE, obstacle: NO_BROKER }), layout: { brokers: 5, leaving: [], demoted: [] } };
  expect(diagnose(facts)[0].remedies.at(-1)?.command).toContain('{"brokers":6}');
});

test('moves beyond those of the healing are still noted', () => {
  expect(summaryOf(down({ ...OVERDUE, moving: 4 }, 30, 5))).toEqual(['BrokerDown 2', 'Reassigning']);
});

test.each([
  [{ moving: 2 }, 'It is shedding 2 replicas to brokers with room.', FOLLOW],
  [{ moving: 0, obstacle: NO_BROKER }, `It cannot shed replicas. ${NO_BROKER.message}`, ADD_A_BROKER],
])('a volume that is filling is one note (%#)', (filling, told, command) => {
  const facts = factsOf({
    brokers: { 1: { filling: { usedPercent: 87, ...filling } } },
    reports: { 1: { disk: { full: false, freeBytes: 130, sizeBytes: 1000 } } },
    moves: movesOf(filling.moving),
  });
  expect(diagnose(facts)).toMatchObject([{ code: 'DiskFilling', severity: 'note', broker: 1, evidence: [told] }]);
  expect(diagnose(facts)[0].remedies.at(-1)?.command).toBe(command);
});
