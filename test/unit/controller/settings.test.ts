import { expect, test } from 'vitest';
import { publishTopicDefaults } from '../../../broker/controller/decisions/configs.ts';
import { topicNamed } from '../../../broker/metadata/image.ts';
import { ALL_BROKERS } from '../../../broker/settings/broker-config.ts';
import { CONFIG, Decisions } from './harness.ts';

/** As a controller with these settings of its own does when it takes over. */
function takeOver(cluster: Decisions, explicit: Record<string, string>): string[] {
  return cluster.commit((commit) => publishTopicDefaults(commit, { ...CONFIG, explicit })).map(({ key }) => key);
}

test('a default that the next controller lacks stays if its reset would keep less, until it is given or unset', () => {
  const cluster = new Decisions();
  takeOver(cluster, { 'log.retention.hours': '-1', 'log.cleanup.policy': 'compact', 'message.max.bytes': '5' });
  expect(takeOver(cluster, {})).toEqual(['log.cleanup.policy', 'log.retention.ms']);
  cluster.ask('configureBrokers', { brokerId: ALL_BROKERS, config: { 'log.retention.ms': '-1' } });
  expect(cluster.image.topicDefaults).toEqual({ 'cleanup.policy': 'compact', 'retention.ms': '-1' });

  cluster.ask('configureBrokers', { brokerId: ALL_BROKERS, config: {}, unset: ['log.retention.ms'] });
  expect(takeOver(cluster, { 'log.cleanup.policy': 'delete' })).toEqual([]);
  expect(cluster.image.topicDefaults).toEqual({ 'cleanup.policy': 'delete' });
});

test('a new controller mends an internal topic that was set to lose its state', () => {
  const cluster = new Decisions();
  const name = '__consumer_offsets';
  const { topicId: id } = cluster.ask('createTopics', { name, config: {} }).value;
  const config = { 'cleanup.policy': 'delete', 'unclean.leader.election.enable': 'true', 'segment.ms': '5' };
  cluster.commit((commit) => commit.imageBuilder.add({ type: 'topic', id, name, config }));
  takeOver(cluster, {});
  expect(topicNamed(cluster.image, name)?.config).toEqual({
    'cleanup.policy': 'compact',
    'unclean.leader.election.enable': 'false',
    'segment.ms': '5',
  });
});

test("the parts of a user that are to stay are the controller's, not those that the asking broker last knew", () => {
  const cluster = new Decisions();
  const deny = {
    resourceType: 'Topic',
    resourceName: 't',
    patternType: 'Literal',
    operation: 'All',
    permission: 'Deny',
    host: '*',
  } as const;
  cluster.ask('declareUsers', { name: 'ann', acls: [deny], rates: { producer_byte_rate: 5 } });
  cluster.ask('declareUsers', { name: 'ann', acls: [], rates: {}, keep: ['acls', 'rates'] });
  expect([...cluster.image.acls.values()]).toMatchObject([deny]);
  expect([...cluster.image.quotas.values()]).toMatchObject([{ rates: { producer_byte_rate: 5 } }]);
});
