import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { ApiVersions } from '../../../broker/protocol/messages/api-versions.ts';
import * as tokenApis from '../../../broker/protocol/messages/delegation-tokens.ts';
import { DescribeQuorum } from '../../../broker/protocol/messages/describe-quorum.ts';
import { ListConfigResources } from '../../../broker/protocol/messages/list-config-resources.ts';
import { UpdateFeatures } from '../../../broker/protocol/messages/update-features.ts';
import { versionsOf } from '../../support/definitions.ts';
import { ask } from '../../support/wire-client.ts';
import { only } from '../../support/wire-topic.ts';
import type { Scenario } from './scenario.ts';

/** Every version of every request about delegation tokens. */
export const TOKEN_REQUESTS = Object.values(tokenApis).flatMap((api: Api) =>
  versionsOf(api).map((version) => ({ label: `${api.name} v${version}`, api, version })),
);

const quorumOf = (topicName: string, ...indexes: number[]) => ({
  topicName,
  partitions: indexes.map((partitionIndex) => ({ partitionIndex })),
});

/** The signs by which tools tell what they face. */
export const VERSION_SCENARIOS: Record<string, Scenario> = {
  async 'the APIs'(side) {
    const { apiKeys } = await ask(side.port, ApiVersions, {}, 0);
    for (const { apiKey, maxVersion } of apiKeys) await side.note(`key ${apiKey}`, maxVersion);
  },

  async features(side) {
    const named = { clientSoftwareName: 'test', clientSoftwareVersion: '1.0' };
    const { finalizedFeatures, supportedFeatures } = await ask(side.port, ApiVersions, named);
    for (const { name, maxVersionLevel: level } of finalizedFeatures) {
      const { minVersion, maxVersion } = only(supportedFeatures.filter((each) => each.name === name));
      await side.note(name, minVersion <= level && level <= maxVersion && level);
    }
    const updates: Record<string, [string, number][]> = {
      'to the same level': [['group.version', 1]],
      'past the highest': [['transaction.version', 9]],
      'down, without leave': [['transaction.version', 1]],
      'to a negative level': [['group.version', -1]],
      'of an unknown feature': [['no.version', 1]],
      'of one good and one bad': [
        ['group.version', 1],
        ['metadata.version', 99],
      ],
      'of nothing': [],
    };
    for (const [label, levels] of Object.entries(updates)) {
      const featureUpdates = levels.map(([feature, maxVersionLevel]) => ({ feature, maxVersionLevel }));
      for (const version of versionsOf(UpdateFeatures))
        await side.ask(`an update ${label}, v${version}`, UpdateFeatures, { featureUpdates }, version);
    }
  },

  async 'the quorum'(side) {
    for (const version of versionsOf(DescribeQuorum)) {
      const response = await ask(side.port, DescribeQuorum, { topics: [quorumOf('__cluster_metadata', 0)] }, version);
      const { highWatermark, leaderEpoch, currentVoters, ...rest } = only(only(response.topics).partitions);
      const voters = currentVoters.map((voter) => ({
        ...voter,
        logEndOffset: voter.logEndOffset >= highWatermark,
        lastFetchTimestamp: voter.lastFetchTimestamp > 0,
        lastCaughtUpTimestamp: voter.lastCaughtUpTimestamp > 0,
      }));
      const nodes = response.nodes.map(({ nodeId, listeners }) => [nodeId, only(listeners).host]);
      await side.note(`v${version}`, { ...rest, voters, nodes, hasBegun: highWatermark > 0 && leaderEpoch > 0 });
    }
    const wrong = {
      'another topic': [quorumOf('other', 0)],
      'another partition': [quorumOf('__cluster_metadata', 1)],
      'two partitions': [quorumOf('__cluster_metadata', 0, 1)],
      nothing: [],
    };
    for (const [label, topics] of Object.entries(wrong)) await side.ask(label, DescribeQuorum, { topics });
  },

  async 'delegation tokens'(side) {
    for (const { label, api, version } of TOKEN_REQUESTS) await side.ask(label, api, {}, version);
  },

  async 'resources that have settings'(side) {
    const { name } = await side.topic('configurable');
    await side.ask('v0', ListConfigResources, {}, 0);
    for (const resourceTypes of [[], [2], [4], [4, 4], [8], [16], [32], [0], [2, 99]]) {
      const { errorCode, configResources } = await ask(side.port, ListConfigResources, { resourceTypes });
      const listed = configResources
        .filter(({ resourceName }) => [name, '0'].includes(resourceName))
        .map(({ resourceType, resourceName }) => `${resourceType}/${resourceName}`);
      await side.note(`types [${resourceTypes}]`, `${errorCode} ${listed.sort()}`);
    }
  },
};
