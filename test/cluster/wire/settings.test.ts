import { expect, onTestFinished, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { IncrementalAlterConfigs } from '../../../broker/protocol/messages/incremental-alter-configs.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { DevCluster, type DevClusterOptions } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask, ConnectionClosed, WireClient } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';

async function start(settings: DevClusterOptions['settings']): Promise<[cluster: DevCluster, port: number]> {
  const cluster = await DevCluster.start({ brokers: 1, settings });
  onTestFinished(() => cluster.stop());
  return [cluster, cluster.ports[0] as number];
}

test('incremental changes made at the same time keep each other, and what they do not name', async () => {
  const [cluster, port] = await start({});
  await WireTopic.create(cluster.ports, 'orders', { config: { 'retention.ms': -1, 'segment.ms': 5000 } });
  const edits = [
    { name: 'flush.ms', value: '1' },
    { name: 'flush.messages', value: '2' },
    { name: 'segment.ms', configOperation: 1 },
  ];
  await Promise.all(
    edits.map((edit) =>
      ask(port, IncrementalAlterConfigs, { resources: [{ resourceType: 2, resourceName: 'orders', configs: [edit] }] }),
    ),
  );
  expect((await cluster.admin().topic('orders'))?.config).toEqual({
    'flush.messages': '2',
    'flush.ms': '1',
    'retention.ms': '-1',
  });
});

test.each([true, false])('auto.create.topics.enable=%s', async (enabled) => {
  const [cluster, port] = await start({ 'auto.create.topics.enable': enabled, 'num.partitions': 4 });
  const unwanted = await ask(port, Metadata, { topics: [{ name: 'unwanted' }], allowAutoTopicCreation: false });
  expect(only(unwanted.topics).errorCode).toBe(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  await eventually(async () => {
    const { errorCode, partitions } = only((await ask(port, Metadata, { topics: [{ name: 'wanted' }] })).topics);
    expect([errorCode, partitions.length]).toEqual(enabled ? [0, 4] : [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, 0]);
  });
  expect((await cluster.admin().topics()).map(({ name }) => name)).toEqual(enabled ? ['wanted'] : []);
});

test('a connection past max.connections is refused, until another closes', async () => {
  const [, port] = await start({ 'max.connections': 1 });
  const first = await WireClient.connect(port);
  await first.send(Metadata, {});
  await expect(ask(port, Metadata, {})).rejects.toThrow(/connection (is )?closed|ECONNRESET/);
  first.close();
  await eventually(() => ask(port, Metadata, {}));
});

test('a connection that is idle for connections.max.idle.ms is closed', async () => {
  const [, port] = await start({ 'connections.max.idle.ms': 200 });
  const idle = await WireClient.connect(port);
  await expect(idle.nextFrame()).rejects.toThrow(ConnectionClosed);
});
