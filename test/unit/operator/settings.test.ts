import { expect, test } from 'vitest';
import { checkBrokerSettings, settingsOfKind } from '../../../apply/broker-settings.ts';
import { checkSettings } from '../../../apply/settings.ts';
import { validateTopicConfig } from '../../../broker/settings/topic-config.ts';
import { describeProblems } from '../../../crds/problems.ts';

test.each([
  ...[604800000, '604800000', '6.048e+08', 6.048e8, '7d', '1w', '168h', '6d24h', ' 7d '].map((value) => [
    'retention.ms',
    value,
    '604800000',
  ]),
  ['retention.ms', '1.1h', '3960000'],
  ['retention.ms', '1m500ms', '60500'],
  ['retention.ms', '9.223372036854776e+18', '9223372036854775807'],
  ['retention.ms', '9223372036854775806', '9223372036854775806'],
  ['retention.bytes', '1Gi', '1073741824'],
  ['retention.bytes', '1.5GiB', '1610612736'],
  ['retention.bytes', '41.7Mi', '43725619'],
  ['retention.bytes', '500B', '500'],
  ['retention.bytes', '2G', '2000000000'],
  ['min.cleanable.dirty.ratio', '5e-1', '0.5'],
  ['unclean.leader.election.enable', true, 'true'],
  ['unclean.leader.election.enable', 'True', 'true'],
])('%s: %j is %s', (key, value, text) => {
  expect(checkSettings({ [key]: value }, validateTopicConfig)).toEqual({ ok: true, value: { [key]: text } });
});

test.each([
  ['retention.ms', '1Gi'],
  ['retention.ms', '1.000'],
  ['retention.ms', '1M'],
  ['retention.ms', '7days'],
  ['retention.ms', '-1d'],
  ['retention.ms', '0.5ms'],
  ['retention.ms', '1e+17'],
  ['retention.ms', 1.5],
  ['retention.ms', ''],
  ['retention.bytes', '7d'],
  ['retention.bytes', '100m'],
  ['segment.bytes', '4Gi'],
  ['min.insync.replicas', '1k'],
])('%s: %j is refused, as it was written', (key, value) => {
  expect(checkSettings({ [key]: value }, validateTopicConfig)).toMatchObject({ ok: false, problems: [{ value }] });
});

test("a broker setting is given in its key's own unit, and never rounded", () => {
  const config = {
    'log.retention.hours': '7d',
    'leader.imbalance.check.interval.seconds': '5m',
    'reassignment.bytes.per.second': '10Mi',
  };
  expect(Object.values(checkBrokerSettings(config).value)).toEqual(['168', '300', '10485760']);
  expect(describeProblems(checkBrokerSettings({ 'log.retention.hours': '90m' }).problems)).toMatch(
    /whole number.* as in 12h or 7d\.$/,
  );
});

test('the switches of self-healing restart no broker, since they are wanted while one is unwell', () => {
  const off = { 'broker.probation.enable': 'false', 'broker.replace.after.ms': '-1', 'volume.shed.percent': '-1' };
  expect(settingsOfKind('dynamic', off)).toEqual(off);
});
