// Each broker has settings that the other lacks, so these compare the ones that both have.
import { join } from 'node:path';
import { DescribeConfigs } from '../../../broker/protocol/messages/describe-configs.ts';
import { ALL_BROKER_SETTINGS } from '../../../broker/settings/broker-settings.ts';
import { compiledJava, runKafkaTool } from '../../support/kafka-tools.ts';
import { ask } from '../../support/wire-client.ts';
import { only } from '../../support/wire-topic.ts';
import { differences } from './scenario.ts';
import { NUMBERS } from './setting-scenarios.ts';

/** Their values name one broker's ports and folders. */
const LOCAL = ['listeners', 'advertised.listeners', 'listener.security.protocol.map', 'log.dir', 'log.dirs'];

async function describedBy(port: number): Promise<Map<string, object>> {
  const resources = [{ resourceType: 4, resourceName: '0', configurationKeys: null }];
  const { configs } = only((await ask(port, DescribeConfigs, { resources })).results);
  return new Map(
    configs.map(({ name, value, configType, isSensitive }) => [
      name,
      { value: LOCAL.includes(name) ? value !== null : value, configType, isSensitive },
    ]),
  );
}

/** By key, how the two descriptions differ. */
export async function describedOnBoth(kafkaPort: number, ourPort: number): Promise<Record<string, string>> {
  const [theirs, ours] = [await describedBy(kafkaPort), await describedBy(ourPort)];
  const shared = [...ours].filter(([name]) => theirs.has(name));
  const found = shared.map(([name, described]) => [name, differences(theirs.get(name), described).join('; ')]);
  return Object.fromEntries(found.filter(([, difference]) => difference !== ''));
}

/** By key, where among `NUMBERS` we refuse what Kafka takes, or take what it refuses. */
export async function rangesOnBoth(): Promise<Record<string, string>> {
  const numeric = Object.entries(ALL_BROKER_SETTINGS).filter(([, { type }]) => /int|long/.test(type.name));
  const input = numeric.flatMap(([key]) => NUMBERS.map((number) => `${key}=${number}`)).join('\n');
  const classPath = compiledJava(join(import.meta.dirname, 'java'));
  const verdicts = (await runKafkaTool('CheckSettings', [], { classPath, input })).stdout.split('\n');
  const found = numeric.flatMap(([key, { type }], row) => {
    const verdictOn = (number: string) => verdicts[row * NUMBERS.length + NUMBERS.indexOf(number)];
    const refused = NUMBERS.filter((number) => verdictOn(number) === 'valid' && !type.parse(number));
    const taken = NUMBERS.filter((number) => verdictOn(number) === 'invalid' && type.parse(number));
    const isLow = (number: string) => !NUMBERS.some((each) => Number(each) < Number(number) && type.parse(each));
    const parts = [
      ['refuses up to', refused.findLast(isLow)],
      ['refuses', refused.find((number) => !isLow(number))],
      ['takes', taken[0]],
    ].filter(([, number]) => number !== undefined);
    return parts.length === 0 ? [] : [[key, parts.map((part) => part.join(' ')).join(', ')]];
  });
  return Object.fromEntries(found);
}
