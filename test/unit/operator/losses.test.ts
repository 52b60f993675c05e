import { expect, test } from 'vitest';
import { lossVerdict } from '../../../operator/cluster/losses.ts';

const losing = (...partitions: number[]) => ({
  answered: true,
  setAside: { lost: partitions.map((partition) => ({ topic: 'orders', partition, firstOffset: 5, nextOffset: 9 })) },
});
const SOUND = losing();
const LAST = { status: 'False', reason: 'RecordsLost', message: 'As before.' };

test('each partition that has lost records is named once, also while a broker is silent', () => {
  expect(lossVerdict({ brokers: [losing(2, 0), { answered: false }, losing(0)] }, undefined)).toMatchObject({
    holds: false,
    reason: 'RecordsLost',
    message: expect.stringContaining('Records of orders-0, orders-2 were damaged'),
  });
});

test('a loss is forgotten when every broker says that it has none', () => {
  expect(lossVerdict({ brokers: [SOUND, SOUND] }, LAST)).toMatchObject({ holds: true, reason: 'Intact' });
});

test.each([
  ['no broker answers', undefined],
  ['the broker that answers knows of none', { brokers: [] }],
  ['a broker is silent', { brokers: [SOUND, { answered: false }] }],
  ['a broker is still counting', { brokers: [SOUND, { ...SOUND, isCountingSetAside: true }] }],
  ['a broker does not say', { brokers: [SOUND, { answered: true }] }],
])('nothing new is claimed while %s', (_, survey) => {
  expect(lossVerdict(survey, LAST)).toEqual({ holds: false, reason: 'RecordsLost', message: 'As before.' });
  expect(lossVerdict(survey, undefined)).toBeUndefined();
});
