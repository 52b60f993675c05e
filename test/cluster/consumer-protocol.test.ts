import { expect, onTestFinished, test } from 'vitest';
import { ConsumerGroupHeartbeat } from '../../broker/protocol/messages/consumer-group-heartbeat.ts';
import { FindCoordinator } from '../../broker/protocol/messages/find-coordinator.ts';
import { OffsetCommit } from '../../broker/protocol/messages/offset-commit.ts';
import { batchOf } from '../support/batches.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { ask } from '../support/wire-client.ts';
import { WireTopic } from '../support/wire-topic.ts';

test('a group of the consumer protocol shows in the admin API and the metrics', async () => {
  const cluster = await DevCluster.start({ brokers: 1, settings: { 'offsets.topic.num.partitions': 1 } });
  onTestFinished(() => cluster.stop());
  const [port] = cluster.ports;
  const topic = await WireTopic.create([port], 'orders', { replicas: [[0], [0]] });
  await topic.produce(batchOf(['a', 'b', 'c']));
  const member = { groupId: 'billing', memberId: 'm' };
  const { memberEpoch } = await eventually(async () => {
    await ask(port, FindCoordinator, { coordinatorKeys: ['billing'] });
    const joining = { rebalanceTimeoutMs: 60_000, subscribedTopicNames: ['orders'], topicPartitions: [] };
    const answer = await ask(port, ConsumerGroupHeartbeat, { ...member, ...joining });
    expect(answer.errorCode).toBe(0);
    return answer;
  });
  const topics = [{ topicId: topic.id, partitions: [{ committedOffset: 1 }] }];
  await ask(port, OffsetCommit, { ...member, generationIdOrMemberEpoch: memberEpoch, topics });

  expect(await cluster.admin().group('billing')).toMatchObject({
    ...{ protocol: 'consumer', state: 'Stable', assignor: 'uniform', members: 1, memberStates: [{ id: 'm' }] },
    partitions: [
      { partition: 0, memberId: 'm', lagRecords: 2 },
      { partition: 1, memberId: 'm', committedOffset: null },
    ],
  });
  const page = await (await fetch(`${cluster.adminUrl(0)}/metrics`)).text();
  expect(page.match(/^tidemark_consumer_group(s|_topic_lag_records)\{.* [^0]$/gm)?.sort()).toEqual([
    'tidemark_consumer_group_topic_lag_records{group="billing",topic="orders"} 2',
    'tidemark_consumer_groups{protocol="consumer",state="Stable"} 1',
  ]);
});
