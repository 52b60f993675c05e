import { expect, test } from 'vitest';
import { overload } from '../../../cli/doctor/overload.ts';
import { BROKER_NAMES } from './facts.ts';

const IDLE = {
  stalls: [],
  limitsMet: [],
  memory: { budgetBytes: 2 ** 28, usedBytes: { caches: 2 ** 20, groups: 2 ** 27 } },
  descriptorBudget: 900,
  addedTimeoutSeconds: 0,
};
const place = { kind: 'kubernetes', ...BROKER_NAMES, kubectl: 'kubectl', cluster: 'events' };
const findingsOf = (load?: object) =>
  overload({ place, brokers: [], survey: [{ id: 1, answered: true, load: load && { ...IDLE, ...load } }] });
const met = (limit: string, agoSeconds = 3) => ({ limitsMet: [{ limit, hits: 7, agoSeconds }] });
const stall = (seconds: number, cause = 'work') => ({ work: 'Metadata', cause, seconds, agoSeconds: 20 });

test.each<[string, object | undefined, string[]]>([
  ['a broker of release 0.1.0', undefined, []],
  ['idle connections that were closed', met('connections.max.idle.ms'), []],
  ['two stalls', { stalls: [stall(3), stall(1)] }, []],
  ['three stalls', { stalls: [stall(1), stall(3), stall(1)] }, ['note BrokerStalling']],
  ['groups that are refused', met('memory.max.bytes:groups'), ['warning MemoryShort']],
  ['groups that were refused', met('memory.max.bytes:groups', 200), ['note MemoryShort']],
  ['requests that only wait for memory', met('memory.max.bytes:requests'), ['note LimitMet']],
  ['connections that are closed', met('ulimit -n'), ['warning DescriptorsShort']],
  ['a throttled client', { throttledClient: { client: 'the admin API', agoSeconds: 0 } }, ['note MetadataChurn']],
  ['a longer session timeout', { addedTimeoutSeconds: 2 }, ['note FailoverDamped']],
])('what doctor makes of %s', (_, load, expected) => {
  expect(findingsOf(load).map(({ severity, code }) => `${severity} ${code}`)).toEqual(expected);
});

test('it names the account that holds most, and the cause of the longest stall', () => {
  const [memory, stalling] = findingsOf({
    ...met('memory.max.bytes:groups'),
    stalls: [stall(1), stall(3, 'not running'), stall(1)],
  });
  expect(memory.evidence.at(-1)).toMatch(/^Of a budget of 256Mi, most is held by: groups 128Mi and caches/);
  expect(stalling.evidence).toEqual(['The longest took 3s, 20s ago. Work: Metadata. Cause: not running.']);
  expect(stalling.remedies[0].advice).toContain('CPU limit');
});
