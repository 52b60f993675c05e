import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeBrokerConfig } from '../../../broker/api/configs/describe.ts';
import { EMPTY_IMAGE } from '../../../broker/metadata/image.ts';
import {
  parseBrokerConfig,
  topicDefaultsOf,
  validateDynamicBrokerConfig,
} from '../../../broker/settings/broker-config.ts';
import {
  ALL_BROKER_SETTINGS,
  DYNAMIC_BROKER_SETTINGS,
  INERT_BROKER_SETTINGS,
  STATIC_BROKER_SETTINGS,
} from '../../../broker/settings/broker-settings.ts';
import { referencePage } from '../../../broker/settings/reference.ts';
import { validateTopicConfig } from '../../../broker/settings/topic-config.ts';
import { ALL_TOPIC_SETTINGS, INERT_TOPIC_SETTINGS, TOPIC_SETTINGS } from '../../../broker/settings/topic-settings.ts';

const ALL = [...Object.entries(ALL_TOPIC_SETTINGS), ...Object.entries(ALL_BROKER_SETTINGS)];

// After changing a setting: npx vitest run test/unit/catalogue --update
test('the reference page matches the catalogue, and has every key', async () => {
  await expect(referencePage()).toMatchFileSnapshot('../../../docs/configuration.md');
  expect(ALL.map(([key]) => key).filter((key) => !referencePage().includes(`\`${key}\``))).toEqual([]);
});

test('the broker reads every setting but those listed as without effect', () => {
  const root = join(import.meta.dirname, '../../../broker');
  const files = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter(
    (name) => name.endsWith('.ts') && !/-settings\.ts$/.test(name),
  );
  const source = files.map((name) => readFileSync(join(root, name), 'utf8')).join('');
  const isRead = (key: string) => source.includes(`'${key}'`) || source.includes(`config.${key}`);
  expect(
    Object.keys({ ...TOPIC_SETTINGS, ...STATIC_BROKER_SETTINGS, ...DYNAMIC_BROKER_SETTINGS }).filter(
      (key) => !isRead(key),
    ),
  ).toEqual([]);
  expect(Object.keys({ ...INERT_TOPIC_SETTINGS, ...INERT_BROKER_SETTINGS }).filter(isRead)).toEqual([]);
});

test('every default is valid and canonical', () => {
  for (const [key, setting] of ALL) {
    if (setting.default !== null) expect(setting.type.parse(setting.default)?.canonical, key).toBe(setting.default);
  }
});

test('any text is refused, or has a canonical form that means the same', () => {
  const text = fc.oneof(
    fc.string(),
    fc.bigInt().map(String),
    fc.integer().map((value) => `+0${value}`),
    fc.double({ min: 0, max: 1 }).map(String),
    fc.constantFrom('TRUE', 'compact, delete', '0:1, 2:3', 'a://[::1]:5'),
  );
  const isStable = fc.property(text, (written) => {
    for (const [key, { type }] of ALL) {
      const parsed = type.parse(written.trim());
      if (parsed !== undefined) expect(type.parse(parsed.canonical), key).toEqual(parsed);
    }
  });
  fc.assert(isStable);
});

test.each([
  [{ 'retention.m': '1' }, 'Unknown topic setting "retention.m". The nearest valid name is retention.ms.'],
  [{ constructor: '1' }, 'Unknown topic setting "constructor".'],
  [{ 'retention.ms': '7d' }, 'Invalid value "7d" for retention.ms: expected a 64-bit whole number of at least -1.'],
  [{ 'retention.ms': '9223372036854775808' }, 'Invalid value "9223372036854775808"'],
  [{ 'leader.replication.throttled.replicas': '*,0:1' }, 'Invalid value "*,0:1"'],
])('the topic settings %j are refused with the cause', (values, message) => {
  expect(validateTopicConfig(values as Record<string, string>)).toMatchObject({
    ok: false,
    message: expect.stringContaining(message),
  });
});

const MAP = 'listener.security.protocol.map';
const PAIR = { 'ssl.certificate.location': 'tls.crt', 'ssl.key.location': 'tls.key' };

test.each([
  [{ listeners: 'PEER://:9091' }, 'none serves clients'],
  [{ listeners: 'SSL://localhost:9093' }, 'ssl.certificate.location and ssl.key.location must be set'],
  [{ [MAP]: 'CLIENTS:SSL' }, 'listeners has no CLIENTS'],
  [{ [MAP]: 'CLIENT:TLS' }, 'PROTOCOL is one of'],
  [{ [MAP]: 'PEER:SASL_SSL' }, 'PEER has a secret of its own'],
  [{ [MAP]: 'SSL:PLAINTEXT', listeners: 'SSL://localhost:9093' }, 'a listener named SSL must speak SSL'],
  [{ [MAP]: 'CLIENT:SASL_PLAINTEXT', 'sasl.enabled.mechanisms': 'PLAIN' }, 'would send passwords in clear'],
  [{ [MAP]: 'PEER:SSL', ...PAIR }, 'ssl.ca.location must be set'],
  [{ [MAP]: 'CLIENT:SSL', ...PAIR, 'ssl.client.auth': 'required' }, 'ssl.ca.location must be set'],
  [{ 'listener.name.clients.ssl.client.auth': 'required' }, 'name is listener.name.client.ssl.client.auth'],
  [{ 'log.retention.hours': '0' }, 'at least 1, or -1 for no limit'],
  [{ 'super.users': 'ann' }, 'User:name entries'],
  [{ listeners: 'CLIENT://localhost:9091' }, 'two listeners share port 9091'],
  [{ listeners: 'CLIENT://:9092' }, 'CLIENT would be advertised as 0.0.0.0'],
  [{ 'advertised.listeners': 'OTHER://a:1' }, 'listeners has no OTHER'],
  [{ 'broker.session.timeout.ms': '300' }, 'at least twice broker.heartbeat.interval.ms'],
])('the broker settings %j are refused with the cause', (values, message) => {
  expect(parseBrokerConfig(values)).toMatchObject({ ok: false, message: expect.stringContaining(message) });
});

test('a setting that is read at start cannot be changed later', () => {
  expect(validateDynamicBrokerConfig({ 'num.partitions': '2' })).toMatchObject({
    message: expect.stringContaining('restart'),
  });
});

test('a default of a topic setting can be changed for all brokers, and not for one', () => {
  const values = { 'log.retention.ms': '5000' };
  expect(validateDynamicBrokerConfig(values, -1)).toEqual({ ok: true, value: values });
  expect(validateDynamicBrokerConfig(values, 0)).toMatchObject({ message: expect.stringContaining('for all brokers') });
});

test.each([
  [{ 'log.retention.hours': '2' }, '7200000'],
  [{ 'log.retention.hours': '-1' }, '-1'],
  [{ 'log.retention.hours': '-5' }, '-1'],
  [{ 'log.retention.hours': '2', 'log.retention.minutes': '3' }, '180000'],
  [{ 'log.retention.minutes': '3', 'log.retention.ms': '4' }, '4'],
])('%j gives topics a retention.ms of %s', (values, retentionMs) => {
  const config = parseBrokerConfig(values);
  expect(config.ok && topicDefaultsOf(config.value.explicit)).toEqual({ 'retention.ms': retentionMs });
});

function describedWith(values: Record<string, string>): Record<string, string | null> {
  const config = parseBrokerConfig(values);
  if (!config.ok) throw new Error(config.message);
  return Object.fromEntries(describeBrokerConfig(EMPTY_IMAGE, config.value).map(({ name, value }) => [name, value]));
}

test('no number is described as null, but for the one that Kafka leaves unset too', () => {
  const unset = Object.entries(describedWith({})).filter(([, value]) => value === null);
  expect(unset.map(([name]) => name).filter((name) => ALL_BROKER_SETTINGS[name].type.name !== 'string')).toEqual([
    'log.retention.minutes',
  ]);
});

test.each<[Record<string, string>, Record<string, string>]>([
  [{ 'cluster.brokers': '2' }, { 'default.replication.factor': '2', 'min.insync.replicas': '1' }],
  [{ 'cluster.brokers': '5' }, { 'offsets.topic.replication.factor': '3', 'transaction.state.log.min.isr': '2' }],
  [{ 'cluster.brokers': '5', 'default.replication.factor': '2' }, { 'min.insync.replicas': '1' }],
  [
    { 'log.retention.hours': '2', 'log.roll.hours': '1' },
    { 'log.retention.ms': '7200000', 'log.roll.ms': '3600000' },
  ],
  [{ 'connections.max.idle.ms': '-1' }, { 'connections.max.idle.ms': '2147483647' }],
  [{ 'node.id': '7' }, { 'broker.id': '7' }],
])('a broker with %j describes the values in force', (values, described) => {
  expect(describedWith(values)).toMatchObject(described);
});
