import { expect, test } from 'vitest';
import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { renderPlan } from '../../../cli/views/balance.ts';
import { factsOf } from './facts.ts';

const shareOf = (bytesPerSecond: number) => ({
  leaders: 1,
  replicas: 3,
  bytesPerSecond,
  requestsPerSecond: 5,
  writtenBytesPerSecond: 7,
  sizeBytes: 9,
});
const LOAD = {
  autoBalance: true,
  pausedWhile: null,
  waitSeconds: 60,
  quiet: false,
  even: true,
  silentBrokers: [],
  brokers: [0, 1, 2].map((id) => ({ id, ...shareOf(100) })),
  hotPartitions: [],
  manualTopics: [],
};

function planShown(rates: number[], differences = {}, load = LOAD): string {
  const brokers = rates.map((rate, id) => ({ id, zone: null, before: shareOf(rate), after: shareOf(rate) }));
  const members = factsOf({ brokers: differences }).brokers;
  return renderPlan({ load, brokers, moves: [], copyBytes: 0 }, members, false).join('\n');
}

test('a broker that is not to lead has no part in the mean', () => {
  expect(planShown([100, 100, 0])).toContain('is 50% above the mean');
  expect(planShown([100, 100, 0], { 2: { demoted: true } })).toContain('is 0% above the mean');
});

test('a full list of topics that were placed by hand claims no count of the rest', () => {
  expect(planShown([1, 1, 1], {}, { ...LOAD, manualTopics: [...'abcdefghij'] })).toContain('h, i and others.');
});

test('an uneven load is shown by every measure, for the busiest and the idlest brokers', () => {
  const brokers = Array.from({ length: 12 }, (_, id) => ({ id, ...shareOf(id) }));
  const [{ evidence }] = diagnose(factsOf({ load: { ...LOAD, even: false, brokers } }));
  expect(evidence[0]).toBe('Broker 11 serves 11B/s in 5 requests/s, writes 7B/s, and holds 9B.');
  expect(evidence.slice(0, -1).map((line) => Number(line.split(' ')[1]))).toEqual([11, 10, 9, 8, 7, 4, 3, 2, 1, 0]);
});

test.each([
  [Buffer.from('東京').subarray(0, 5), 90, '"東"… (90B)'],
  [Buffer.from('東京').subarray(0, 5), 5, '0xe69db1e4ba'],
  [Buffer.from([0xff, 0x41]), 90, '0xff41… (90B)'],
])('a key is text if only the cut of its prefix splits a character (%#)', (prefix, bytes, shown) => {
  const hot = { topic: 't', partition: 0, leader: 0, bytesInPerSecond: 1, bytesOutPerSecond: 1, requestsPerSecond: 1 };
  const sample = { records: 40, withoutKey: 0, keys: [{ prefix: prefix.toString('base64'), bytes, records: 40 }] };
  const load = { ...LOAD, hotPartitions: [{ ...hot, topicPartitions: 1 }], keys: new Map([['t/0', sample]]) };
  expect(diagnose(factsOf({ load }))[0].cause).toBe(`The key ${shown} makes partition t/0 hot`);
});
