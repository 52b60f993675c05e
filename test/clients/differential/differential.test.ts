import { afterAll, beforeAll, expect, test } from 'vitest';
import { type ApacheKafka, startApacheKafka } from '../../support/apache-kafka.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { ADMIN_SCENARIOS } from './admin-scenarios.ts';
import { describedOnBoth, rangesOnBoth } from './broker-settings.ts';
import { CREATION_SCENARIOS } from './creation-scenarios.ts';
import { DATA_SCENARIOS } from './data-scenarios.ts';
import { GROUP_SCENARIOS, GROUP_SETTINGS } from './group-scenarios.ts';
import { INTENDED, INTENDED_DESCRIPTIONS, INTENDED_RANGES } from './intended.ts';
import { differences, Side } from './scenario.ts';
import { SETTING_SCENARIOS } from './setting-scenarios.ts';
import { TIME_SCENARIOS } from './time-scenarios.ts';
import { KAFKA_TRANSACTION_SETTINGS, TRANSACTION_SCENARIOS, TRANSACTION_SETTINGS } from './transaction-scenarios.ts';
import { VERSION_SCENARIOS } from './version-scenarios.ts';

let kafka: ApacheKafka;
let tidemark: DevCluster;

beforeAll(async () => {
  const shared = { ...GROUP_SETTINGS, ...TRANSACTION_SETTINGS };
  tidemark = await DevCluster.start({ brokers: 1, settings: shared });
  // Its retention would otherwise run in the middle of some scenario.
  const settings = { ...shared, ...KAFKA_TRANSACTION_SETTINGS, 'log.initial.task.delay.ms': '3600000' };
  kafka = await startApacheKafka({ brokers: 1, settings });
});

afterAll(() => Promise.all([kafka?.stop(), tidemark?.stop()]));

const SCENARIOS = {
  ...CREATION_SCENARIOS,
  ...DATA_SCENARIOS,
  ...TIME_SCENARIOS,
  ...ADMIN_SCENARIOS,
  ...SETTING_SCENARIOS,
  ...VERSION_SCENARIOS,
  ...GROUP_SCENARIOS,
  ...TRANSACTION_SCENARIOS,
};

test.each(Object.entries(SCENARIOS))('we answer as Kafka does: %s', async (name, scenario) => {
  const [theirs, ours] = [kafka, tidemark].map((each) => new Side(each.ports[0] as number, each.logDirectory(0))) as [
    Side,
    Side,
  ];
  await scenario(theirs);
  await scenario(ours);
  const found = [...new Set([...theirs.notes.keys(), ...ours.notes.keys()])]
    .map((label) => [label, differences(theirs.notes.get(label), ours.notes.get(label)).join('; ')])
    .filter(([, difference]) => difference !== '');
  expect(theirs.notes.size).toBeGreaterThan(0);
  expect(Object.fromEntries(found)).toEqual(INTENDED[name] ?? {});
});

test('every broker setting that Kafka has too is described with its value and type', async () => {
  expect(await describedOnBoth(kafka.ports[0], tidemark.ports[0])).toEqual(INTENDED_DESCRIPTIONS);
});

test('every number among the broker settings has the range that it has in Kafka', async () => {
  expect(await rangesOnBoth()).toEqual(INTENDED_RANGES);
});
