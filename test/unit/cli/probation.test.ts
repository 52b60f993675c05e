import { expect, test } from 'vitest';
import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { withSurveys } from '../../../cli/views/brokers.ts';
import { renderStatus } from '../../../cli/views/status.ts';
import { factsOf, PARTITION, summaryOf } from './facts.ts';

const SLOW_DISK = {
  reason: 'slow_disk',
  evidence: 'Its writes took 300ms.',
  sinceMs: Date.UTC(2027, 0, 2, 3, 4, 5),
  holdMs: 40_000,
  healthyMs: 0,
};
const STALLS = Array(3).fill({ work: 'Produce', cause: 'not running', seconds: 1, agoSeconds: 5 });
const LOAD = { stalls: STALLS, limitsMet: [], addedTimeoutSeconds: 0 };
const lagOf = (follower: number) => ({ topic: 'orders', partition: 0, follower, records: 9, bytes: 900, seconds: 20 });

/** Broker 2 is on probation, with all that follows: it is out of sync, behind and stalling, and broker 0 leads for it. */
const sick = (probation: object = {}, broker: object = {}, report: object = {}) =>
  factsOf({
    brokers: {
      0: { leaders: 20 },
      2: { leaders: 0, heldOut: 30, probation: { ...SLOW_DISK, ...probation }, ...broker },
    },
    reports: { 0: { lagging: [lagOf(2)] }, 2: { load: LOAD, ...report } },
    unhealthy: [{ ...PARTITION, isr: [0, 1] }],
  });

test('a probation is one finding, with its evidence, its hold and the remedy for its reason', () => {
  expect(diagnose(sick())).toEqual([
    {
      code: 'OnProbation',
      severity: 'warning',
      broker: 2,
      cause: 'Broker 2 is on probation for a slow disk',
      evidence: [
        'Its writes took 300ms.',
        'The probation began at 2027-01-02 03:04:05 UTC. It is still unwell. It returns by itself once it has been healthy for 40s.',
        'It is kept out of the ISR of 30 partitions, and goes on copying.',
      ],
      remedies: expect.arrayContaining([{ advice: expect.stringContaining('IOPS') }]),
    },
  ]);
});

test('without the probation, the same symptoms are findings', () => {
  expect(summaryOf(sick({}, { probation: undefined }))).toEqual(['FollowerLagging 2', 'BrokerStalling 2']);
});

test("another broker's lag, and leaderships that another is due, are still told of", () => {
  const lagging = sick();
  lagging.survey[0].lagging.push(lagOf(1));
  expect(summaryOf(lagging)).toEqual(['OnProbation 2', 'FollowerLagging 1']);
  const skewed = sick();
  skewed.brokers[1].dueToLead = 4;
  expect(summaryOf(skewed)).toEqual(['OnProbation 2', 'LeaderSkew']);
});

test('it counts down once the broker is healthy, and says where clients still wait for it', () => {
  const [{ evidence }] = diagnose(sick({ healthyMs: 15_000 }, { heldOut: 28, leaders: 1 }));
  expect(evidence[1]).toContain('It has been healthy for 15s, and returns in 25s if it stays so.');
  expect(evidence.slice(3)).toEqual([
    'It is still in the ISR of 2 partitions, where writes with acks=all wait for it.',
    'It still leads 1 partition that no other broker has taken.',
  ]);
});

test.each([
  ['is silent', {}, 'OnProbation 2'],
  ['has just been fenced', { state: 'fenced', down: { forMs: 2000 } }, 'OnProbation 2'],
  ['stays down', { state: 'fenced', down: { forMs: 60_000 } }, 'BrokerDown 2'],
])('a flapping broker that %s is one finding', (_, broker, expected) => {
  const facts = sick({ reason: 'flapping' }, broker, { answered: false, reason: 'no answer' });
  facts.survey[0].load = { ...LOAD, stalls: [], addedTimeoutSeconds: 2 };
  expect(summaryOf(facts)).toEqual([expected]);
  expect(diagnose(facts)[0].evidence.join(' ')).toContain(SLOW_DISK.evidence);
});

test('a full disk is one finding, which does not ask for a demotion that the probation has made needless', () => {
  const disk = { full: true, freeBytes: 1, sizeBytes: 1000, reservedBytes: 10 };
  const [full, ...others] = diagnose(sick({ reason: 'disk_full' }, { leaders: 1 }, { disk, load: undefined }));
  expect([full.code, others]).toEqual(['DiskFull', []]);
  expect(full.evidence.at(-1)).toMatch(/on probation since 2027.* once its volume has had room for 40s\.$/);
  expect(JSON.stringify(full.remedies)).not.toContain('demote');
});

test("a later release's reason is given by its name", () => {
  expect(diagnose(sick({ reason: 'bad_memory' }))[0].cause).toBe('Broker 2 is on probation for bad_memory');
});

test('status marks the broker and its replicas, and tells of the probation once', () => {
  const facts = sick();
  const topics = [{ name: 'orders', partitionStates: facts.unhealthy }];
  const status = { ...facts, healthy: false, brokers: withSurveys(facts.brokers, facts.survey), topics };
  const text = renderStatus({ ...status, findings: diagnose(facts) }, facts.place, { columns: 400, rows: 100 }).join(
    '\n',
  );
  expect(text).toMatch(/^2 +- +up, on probation +0 .* 30 +30 /m);
  expect(text).toMatch(/^orders +● +○ +◌$/m);
  expect(text.match(/on probation for a slow disk\n {2}Its writes took 300ms\.|on probation for/g)).toEqual([
    'on probation for a slow disk\n  Its writes took 300ms.',
  ]);
});
