import { expect, test } from 'vitest';
import { spreadVerdict } from '../../../operator/cluster/spread.ts';
import { MAP } from './desired.ts';
import { broker, info, serving } from './fixtures.ts';

const APART = { sharingNode: 0, onOneNode: 0, sharingZone: 0 };

test.each([
  [['a/x', 'b/y'], APART, 'Spread', /different nodes/],
  [['/x', '/y'], APART, 'Spread', /different nodes/],
  [
    ['a/x', 'a/x', 'b/y'],
    { ...APART, sharingNode: 3 },
    'SharedNode',
    /node: 3, .*: 0\. The node x runs events-0, events-1\./,
  ],
  [['a/x', '/y'], APART, 'ZoneUnknown', /: events-1\. Label/],
  [['a/x', 'a/y', 'b/z'], { ...APART, sharingZone: 2 }, 'SharedZone', /could be: 2\./],
])('brokers at %j with %j are %s', (sites, spread, reason, message) => {
  const brokers = sites.map((site, id) => broker(id, { zone: site.split('/')[0] || null, node: site.split('/')[1] }));
  expect(spreadVerdict(MAP, { ...serving(info(sites.length), { spread }), brokers })).toMatchObject({
    holds: reason === 'Spread',
    reason,
    message: expect.stringMatching(message),
  });
});

test('nothing is claimed while a broker does not name its node', () => {
  expect(spreadVerdict(MAP, { ...serving(info(1), { spread: APART }), brokers: [broker(0)] })).toBeUndefined();
});
