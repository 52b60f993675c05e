import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ListTransactions } from '../../../broker/protocol/messages/list-transactions.ts';
import { eventually } from '../../support/eventually.ts';
import { freePortRange } from '../../support/free-ports.ts';
import { mirrorClassPath, spawnJava } from '../../support/kafka-tools.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { ask } from '../../support/wire-client.ts';
import { LineWriter, readCommitted, spawnReader, spreadTopic, startCluster } from './topics.ts';

const COPY = 'east.lines';

const WORKER = {
  'group.id': 'connect',
  'exactly.once.source.support': 'enabled',
  'config.storage.topic': 'connect-configs',
  'offset.storage.topic': 'connect-offsets',
  'status.storage.topic': 'connect-status',
  'key.converter': 'org.apache.kafka.connect.converters.ByteArrayConverter',
  'value.converter': 'org.apache.kafka.connect.converters.ByteArrayConverter',
  // The rest only saves time: no scan of every jar, and no long wait for the worker that was killed.
  'plugin.discovery': 'service_load',
  'offset.storage.partitions': 3,
  'scheduled.rebalance.max.delay.ms': 0,
  'session.timeout.ms': 6000,
  'heartbeat.interval.ms': 500,
};

/** MirrorMaker's, with one cluster at both ends. */
const connector = (bootstrap: string) => ({
  'connector.class': 'org.apache.kafka.connect.mirror.MirrorSourceConnector',
  'exactly.once.support': 'required',
  topics: 'lines',
  'replication.factor': 3,
  'source.cluster.alias': 'east',
  'source.cluster.bootstrap.servers': bootstrap,
  'source.consumer.isolation.level': 'read_committed',
  'target.cluster.alias': 'west',
  'target.cluster.bootstrap.servers': bootstrap,
});

test('Kafka Connect copies a topic exactly once, through its own death and a restart of the cluster', async () => {
  const classPath = mirrorClassPath();
  const cluster = await startCluster();
  const [topic] = await Promise.all(['lines', COPY].map((name) => spreadTopic(cluster, name)));
  const properties = join(cluster.directory, 'worker.properties');
  const url = `http://127.0.0.1:${await freePortRange(1)}`;
  const settings = Object.entries({ ...WORKER, 'bootstrap.servers': cluster.bootstrap, listeners: url });
  writeFileSync(properties, settings.map(([key, value]) => `${key}=${value}\n`).join(''));
  const start = () =>
    new RunningProgram(spawnJava('org.apache.kafka.connect.cli.ConnectDistributed', [properties], { classPath }));
  const isHealthy = async () => (await fetch(`${url}/health`)).ok;
  const copied = new RunningProgram(spawnReader(cluster, COPY, 'read_committed'));

  let worker = start();
  const body = JSON.stringify(connector(cluster.bootstrap));
  const request = { method: 'PUT', headers: { 'content-type': 'application/json' }, body };
  await worker.until('it is healthy', isHealthy);
  await worker.until('it takes the connector', async () => (await fetch(`${url}/connectors/copy/config`, request)).ok);
  const writer = new LineWriter(topic, (number) => `line ${number}`);
  await worker.until('it copies', () => copied.lines.length >= 100);

  worker.child.kill('SIGKILL');
  await once(worker.child, 'exit');
  await writer.finish('end');
  await cluster.down();
  await cluster.up();
  worker = start();
  await worker.until('it is healthy again', isHealthy);
  await worker.until('all is copied', () => copied.lines.filter((line) => line === 'end').length >= 3);

  const [original, copy] = await Promise.all(['lines', COPY].map((name) => readCommitted(cluster, name, '%p %s')));
  const byPartition = (lines: string[]) => lines.toSorted((a, b) => a.charCodeAt(0) - b.charCodeAt(0));
  expect(original).toHaveLength(writer.lines.length);
  expect(byPartition(copy)).toEqual(byPartition(original));
  await eventually(async () => {
    const status = await (await fetch(`${url}/connectors/copy/status`)).json();
    expect(status).toMatchObject({ connector: { state: 'RUNNING' }, tasks: [{ state: 'RUNNING' }] });
    const lists = await Promise.all(cluster.ports.map((port) => ask(port, ListTransactions, {})));
    const ids = lists.flatMap(({ transactionStates }) => transactionStates.map((each) => each.transactionalId));
    expect(ids).toContain('connect-copy-0');
  });
}, 600_000);
