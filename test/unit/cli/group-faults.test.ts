import { expect, test } from 'vitest';
import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { renderFinding } from '../../../cli/views/findings.ts';
import { renderGroups } from '../../../cli/views/groups.ts';
import { factsOf } from './facts.ts';

const MEMBER = { id: 'app-1', instanceId: null, clientId: 'app', clientHost: '/10.0.0.7' };
const AT = {
  topic: 'orders',
  partition: 3,
  offset: 1204,
  committedOffset: 1204,
  lagRecords: 50,
  lagSeconds: 900,
  member: MEMBER,
};
const GROUP = { id: 'billing', state: 'Stable', members: 2, coordinator: 0, lagRecords: 50, topics: ['orders'] };
const WITH_MEMBER = 'with member app-1 (client app at 10.0.0.7)';

const findingsOf = (...groups: object[]) =>
  diagnose(factsOf({ groups: { groups: groups.map((group) => ({ ...GROUP, ...group })), unavailablePartitions: 0 } }));
const textOf = (group: object) => findingsOf(group).flatMap(renderFinding).join('\n');
const stall = (partitions: number, first: object = {}) => ({
  stall: { partitions, longest: [{ ...AT, seconds: 600, ...first }] },
});

test('a stall is told by its shape, and a mere suspicion is a note that skips nothing', () => {
  expect(textOf(stall(3, { isRecommitting: true }))).toContain(
    '! Group billing is stalled on orders/3 at offset 1204, and on 2 more partitions\n  For 10m it has kept committing offset 1204.',
  );
  expect(textOf(stall(1, { isCrashLooping: true, committedOffset: null }))).toMatch(
    /crash loop\. It has never committed/,
  );
  expect(textOf(stall(1))).toContain('tidemark groups reset billing --topic orders:3 --to 1205');
  expect(findingsOf(stall(0))).toMatchObject([
    {
      severity: 'note',
      remedies: [{ command: 'tidemark consume orders --partition 3 --from 1204 --max-records 1 -o json' }],
    },
  ]);
});

test('of many stalled groups the longest are told in full, and the rest by name', () => {
  const findings = findingsOf(
    ...Array.from({ length: 8 }, (_, index) => ({ id: `g${index}`, ...stall(1, { seconds: index }) })),
  );
  expect(findings.map(({ cause }) => cause.split(' ')[1])).toEqual(['g7', 'g6', 'g5', 'g4', 'g3', 'more']);
  expect(findings[5].evidence).toEqual(['g2, g1 and g0.']);
});

test('endless rebalancing names who holds it up, or who left', () => {
  const rebalancing = {
    seconds: 300,
    lastReason: 'a member left',
    awaited: [],
    lastDeparted: MEMBER,
    furthestBehind: AT,
  };
  expect(textOf({ rebalancing: { ...rebalancing, rebalances: 1, awaited: [MEMBER] } })).toMatch(
    /in one rebalance for 5m\n.*\n {2}It waits for member app-1 /,
  );
  const text = textOf({ rebalancing: { ...rebalancing, rebalances: 40 } });
  expect(text).toMatch(/has rebalanced 40 times in 5m\n.*\n {2}The last to leave was member app-1 /);
  expect(text).toContain(`furthest behind on orders/3 at offset 1204, ${WITH_MEMBER}.`);
});

test('retention warns of a group at work, by the limit that is nearer, and only notes one at rest', () => {
  const retention = (isActive: boolean, first: object, expiredRecords = 0) => ({
    retention: { isActive, partitions: 1, expiredRecords, worst: [{ ...AT, expiredRecords, ...first }] },
  });
  expect(textOf(retention(true, { leftSeconds: 1800 }))).toContain(
    `${WITH_MEMBER}, and retention.ms deletes that record in 30m.`,
  );
  expect(textOf(retention(true, { leftBytes: 2048 }))).toMatch(
    /after 2Ki more.*topics alter orders --set retention.bytes=-1/s,
  );
  expect(textOf(retention(true, {}, 6))).toMatch(
    /! .* lost 6 unread records.*offsets 1204 to 1209.*orders:3 --to earliest/s,
  );
  expect(findingsOf(retention(false, {}, 6))).toMatchObject([{ code: 'GroupLostRecords', severity: 'note' }]);
});

test('groups that no coordinator answered for are not passed over in silence', () => {
  expect(diagnose(factsOf({ groups: { groups: [], unavailablePartitions: 2 } }))).toMatchObject([
    { code: 'GroupsUnseen' },
  ]);
});

test('neither is a group whose leaders did not answer', () => {
  expect(textOf({ lagSeconds: null })).toContain('did not tell the lag of billing.');
});

test('what a coordinator of release 0.1.0 does not tell is shown as unknown', () => {
  expect(findingsOf({})).toEqual([]);
  expect(renderGroups({ groups: [GROUP], unavailablePartitions: 0 })[1]).toMatch(
    /^billing +Stable +2 +50 +\? +\? +0 +orders$/,
  );
});
