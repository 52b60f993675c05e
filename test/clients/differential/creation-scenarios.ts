import { DescribeConfigs } from '../../../broker/protocol/messages/describe-configs.ts';
import { DescribeTopicPartitions } from '../../../broker/protocol/messages/describe-topic-partitions.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { batchOf } from '../../support/batches.ts';
import { versionsOf } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { type Scenario, type Side, settled } from './scenario.ts';

const askAbout = async (side: Side, name: string, allowAutoTopicCreation: boolean, version?: number) =>
  only((await ask(side.port, Metadata, { topics: [{ name }], allowAutoTopicCreation }, version)).topics);

/** Kafka creates in the background, in the order of asking. So once a later topic is there, the rest are or never will be. */
async function noteOutcomes(side: Side, names: readonly string[]): Promise<void> {
  const later = `later-${crypto.randomUUID()}`;
  await eventually(async () => (await askAbout(side, later, true)).errorCode === 0);
  await settled(side);
  for (const name of names) {
    const { errorCode, isInternal, partitions } = await askAbout(side, name, false);
    await side.note(labelOf(name), { errorCode, isInternal, partitions: partitions.length });
  }
}

const labelOf = (name: string) => `"${name.slice(0, 20)}" of ${name.length}`;

/** They run before any other scenario has made the internal topics. */
export const CREATION_SCENARIOS: Record<string, Scenario> = {
  async 'creating topics by asking'(side) {
    await side.note('the first answer', (await askAbout(side, 'asked', true)).errorCode);
    const asked = [];
    for (const version of versionsOf(Metadata)) {
      for (const isAllowed of [true, false]) {
        asked.push(`asked-v${version}-${isAllowed}`);
        await askAbout(side, `asked-v${version}-${isAllowed}`, isAllowed, version);
      }
    }
    await side.topic('taken.name');
    const odd = ['', '.', 'a b', 'y'.repeat(249), 'y'.repeat(250), 'taken_name', '__mine', '__cluster_metadata'];
    for (const name of odd) await askAbout(side, name, true);
    await noteOutcomes(side, [...asked, ...odd]);
    for (const name of odd) await side.note(`${labelOf(name)}, again`, (await askAbout(side, name, true)).errorCode);
  },

  async 'creating internal topics by asking'(side) {
    const names = ['__consumer_offsets', '__transaction_state'];
    for (const name of names) {
      await side.note(`${name}, not allowed`, askAbout(side, name, false));
      await askAbout(side, name, true);
    }
    await noteOutcomes(side, names);
    for (const name of names) {
      const resources = [{ resourceType: 2, resourceName: name, configurationKeys: null }];
      const { configs } = only((await ask(side.port, DescribeConfigs, { resources })).results);
      const own = configs.filter(({ configSource }) => configSource === 1);
      await side.note(`${name}, settings`, Object.fromEntries(own.map((each) => [each.name, each.value])));
    }
  },

  async 'requests that create no topic'(side) {
    const topic = new WireTopic([side.port], 'never', side.missingTopic.id);
    await topic.produce(batchOf(['a']), { version: 12 });
    await topic.fetch(0, { version: 12 });
    await topic.endOffset();
    await ask(side.port, DescribeTopicPartitions, { topics: [{ name: topic.name }] });
    await ask(side.port, Metadata, { topics: [{ name: topic.name, topicId: topic.id }] });
    await noteOutcomes(side, [topic.name]);
  },
};
