import { CreateTopics } from '../../../broker/protocol/messages/create-topics.ts';
import { DescribeConfigs } from '../../../broker/protocol/messages/describe-configs.ts';
import { IncrementalAlterConfigs } from '../../../broker/protocol/messages/incremental-alter-configs.ts';
import { TOPIC_DEFAULT_SETTINGS } from '../../../broker/settings/broker-settings.ts';
import { ALL_TOPIC_SETTINGS } from '../../../broker/settings/topic-settings.ts';
import { ask, WireClient } from '../../support/wire-client.ts';
import { only } from '../../support/wire-topic.ts';
import { type Scenario, type Side, settled } from './scenario.ts';

const [TOPIC, BROKER] = [2, 4];
const BY_DEFAULT = 5;
const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];

/** Each bound that some setting has, and a step past it. */
export const NUMBERS = [
  ...['-9223372036854775809', '-9223372036854775808', '-131073', '-131072', '-3', '-2', '-1', '0', '1', '2', '3', '4'],
  ...['9', '10', '17', '18', '22', '23', '1023', '1024', '32767', '32768', '1048575', '1048576', '2147483639'],
  ...['2147483640', '2147483647', '2147483648', '9223372036854775807', '9223372036854775808'],
];
const SPELLINGS = [
  ...['', ' ', '+5', '005', ' 5 ', '5.0', '5L', '1e3', '0x10', '1_000', 'null'],
  ...['0.5', '.5', '1.0', '0.0', '1.01', '0.0001', '1e-7', '0.5d', 'NaN', 'Infinity'],
  ...['true', 'TRUE', ' False ', 'yes', 'gzip', ' zstd ', 'GZIP', 'none', 'uncompressed', 'LogAppendTime'],
  ...['compact', 'Compact', 'compact,delete', 'delete, compact', 'delete,delete', 'delete,', ',', '[compact]'],
  ...['*', '*,0:1', '0:1', '0:1, 2:3', '0:1,0:1', '0:1,', '0:', '0:-1'],
];
const VALUES = [...NUMBERS, ...SPELLINGS];

/** Kafka names no default among the synonyms of these, or only one in hours. We name the one that applies. */
const UNNAMED_DEFAULTS =
  /^(remote\.(log|storage)|errors|(log\.)?retention\.ms|segment\.(jitter\.)?ms|flush\.ms)|throttled/;

async function describe(side: Side, resourceType: number, resourceName: string, keys: string[] | null = null) {
  const resources = [{ resourceType, resourceName, configurationKeys: keys }];
  const { configs } = only((await ask(side.port, DescribeConfigs, { resources, includeSynonyms: true })).results);
  return configs.map((config) => ({
    ...config,
    synonyms: config.synonyms.filter(({ source }) => source !== BY_DEFAULT || !UNNAMED_DEFAULTS.test(config.name)),
  }));
}

async function alter(
  side: Side,
  [resourceType, resourceName]: [number, string],
  [name, configOperation, value]: [string, number, string | null],
): Promise<number> {
  const resources = [{ resourceType, resourceName, configs: [{ name, configOperation, value }] }];
  return only((await ask(side.port, IncrementalAlterConfigs, { resources })).responses).errorCode;
}

/** The error code for each set of settings. */
async function tryTopics(side: Side, tried: readonly Record<string, string>[]): Promise<number[]> {
  const topics = tried.map((config, index) => ({
    ...{ name: `tried-${index}`, numPartitions: 1, replicationFactor: 1 },
    configs: Object.entries(config).map(([name, value]) => ({ name, value })),
  }));
  const response = await ask(side.port, CreateTopics, { topics, validateOnly: true });
  return topics.map(({ name }) => only(response.topics.filter((topic) => topic.name === name)).errorCode);
}

/** A default has the type of its topic setting, so a few values do. Kafka takes long to check each. */
const DEFAULT_VALUES = ['-2', '-1', '0', '1', '1048576', '2147483648', '', '0.5', 'TRUE', 'compact', 'zstd', 'x'];

const byValue = (values: readonly string[], results: readonly number[]) =>
  Object.fromEntries(values.map((value, index) => [`<${value}>`, results[index]]));

export const SETTING_SCENARIOS: Record<string, Scenario> = {
  async 'every value of every topic setting'(side) {
    for (const key of Object.keys(ALL_TOPIC_SETTINGS)) {
      const tried = VALUES.map((value) => ({ [key]: value }));
      await side.note(key, byValue(VALUES, await tryTopics(side, tried)));
    }
  },

  async 'topic settings that depend on each other'(side) {
    const tried = [
      { 'min.compaction.lag.ms': '10', 'max.compaction.lag.ms': '9' },
      { 'min.compaction.lag.ms': '10', 'max.compaction.lag.ms': '10' },
      { 'local.retention.ms': '10', 'retention.ms': '9' },
      { 'local.retention.bytes': '10', 'retention.bytes': '9' },
      { 'remote.copy.lag.ms': '10', 'retention.ms': '9' },
      { 'max.message.bytes': '2000000', 'segment.bytes': '1048576' },
      { 'message.timestamp.before.max.ms': '10', 'retention.ms': '9' },
      { 'remote.log.copy.disable': 'true', 'local.retention.ms': '5' },
    ] as Record<string, string>[];
    for (const [index, result] of (await tryTopics(side, tried)).entries())
      await side.note(JSON.stringify(tried[index]), result);
    const { name } = await side.topic('dependent', { 'min.compaction.lag.ms': 10 });
    await side.note('a change against what is set', alter(side, [TOPIC, name], ['max.compaction.lag.ms', SET, '9']));
  },

  async 'every setting of a topic, with its synonyms'(side) {
    const { name } = await side.topic('plain');
    for (const each of await describe(side, TOPIC, name)) await side.note(each.name, each);
    const spellings = {
      'min.cleanable.dirty.ratio': ['1', '0', '.50', '0.001', '0.0001', '1.5e-7'],
      'cleanup.policy': ['delete, compact', 'compact,delete', 'delete,delete', ' ', 'delete'],
      'segment.ms': ['+05', ' 5 '],
      'remote.storage.enable': [' False '],
      'leader.replication.throttled.replicas': ['0:1, 2:3', '0:1,0:1', '0:1,'],
    };
    for (const [key, values] of Object.entries(spellings)) {
      for (const value of values) {
        const topic = await side.topic(`spelled-${side.notes.size}`, { [key]: value });
        await side.note(`${key}=${value}`, only(await describe(side, TOPIC, topic.name, [key])).value);
      }
    }
    for (const [operation, value] of [
      [APPEND, 'compact'],
      [APPEND, 'compact'],
      [SUBTRACT, 'delete'],
      [SUBTRACT, 'shred'],
      [SUBTRACT, 'compact'],
      [APPEND, 'shred'],
      [APPEND, ''],
    ] as const) {
      const errorCode = await alter(side, [TOPIC, 'plain'], ['cleanup.policy', operation, value]);
      await settled(side);
      const policy = only(await describe(side, TOPIC, 'plain', ['cleanup.policy'])).value;
      await side.note(`edit ${side.notes.size}: operation ${operation} of "${value}"`, [errorCode, policy]);
    }
  },

  async 'every value of every default for topics'(side) {
    const client = await WireClient.connect(side.port);
    // Kafka cannot change those in coarser units while it runs.
    for (const [key] of Object.entries(TOPIC_DEFAULT_SETTINGS).filter(([, { unitMs }]) => unitMs === undefined)) {
      const results = DEFAULT_VALUES.map(async (value) => {
        const resources = [{ resourceType: BROKER, resourceName: '', configs: [{ name: key, value }] }];
        return only((await client.send(IncrementalAlterConfigs, { resources, validateOnly: true })).responses)
          .errorCode;
      });
      await side.note(key, byValue(DEFAULT_VALUES, await Promise.all(results)));
    }
    client.close();
    for (const key of ['log.retention.ms', 'num.partitions', 'log.cleaner.threads', 'no.such.key']) {
      for (const broker of ['', '0'])
        await side.note(
          `removing the absent ${key} of "${broker}"`,
          alter(side, [BROKER, broker], [key, DELETE, null]),
        );
    }
  },

  async 'defaults for topics in force'(side) {
    const { name } = await side.topic('inheriting');
    const defaults = { 'log.retention.ms': '999999999', 'log.cleaner.min.cleanable.ratio': '1.0' };
    for (const [key, value] of Object.entries(defaults)) await alter(side, [BROKER, ''], [key, SET, value]);
    await settled(side);
    await side.note('the topic', {
      configs: await describe(side, TOPIC, name, ['retention.ms', 'min.cleanable.dirty.ratio']),
    });
    await side.note('the broker', { configs: await describe(side, BROKER, '0', Object.keys(defaults)) });
    await side.note('all brokers', { configs: await describe(side, BROKER, '', Object.keys(defaults)) });
    for (const key of Object.keys(defaults)) await alter(side, [BROKER, ''], [key, DELETE, null]);
    await settled(side);
  },
};
