import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LIMITS } from '../../../broker/limits/limits.ts';
import { ALL_BROKER_SETTINGS } from '../../../broker/settings/broker-settings.ts';
import { LIMIT_SETTINGS } from '../../../broker/settings/limit-settings.ts';
import { ALL_TOPIC_SETTINGS } from '../../../broker/settings/topic-settings.ts';

test('every limit is a setting, and is in docs/limits.md', () => {
  const page = readFileSync(new URL('../../../docs/limits.md', import.meta.url), 'utf8');
  expect(LIMITS.filter((key) => !(key in ALL_BROKER_SETTINGS || key in ALL_TOPIC_SETTINGS))).toEqual([]);
  expect([...LIMITS, ...Object.keys(LIMIT_SETTINGS)].filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});

test.each([
  ['10.0.0.7:500, 2001:db8::/32:5,::1:0', '10.0.0.7:500,2001:db8::/32:5,::1:0'],
  ['localhost:5', undefined],
  ['10.0.0.300:5', undefined],
  ['10.0.0.0/33:5', undefined],
  ['10.0.0.7', undefined],
])('the overrides %s are read as %s', (text, canonical) => {
  expect(LIMIT_SETTINGS['max.connections.per.ip.overrides'].type.parse(text)?.canonical).toBe(canonical);
});
