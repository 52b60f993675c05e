import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startApacheKafka } from '../support/apache-kafka.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { finished } from '../support/finished.ts';
import { mirrorClassPath, spawnJava } from '../support/kafka-tools.ts';
import { RunningProgram } from '../support/running-program.ts';
import { WatchedGroup } from '../support/watched-group.ts';
import { WireTopic } from '../support/wire-topic.ts';

const GUIDE = readFileSync(join(import.meta.dirname, '../../docs/moving-from-kafka.md'), 'utf8');
const RECORDS = 200;
const CONFIG = { 'retention.ms': '86400000' };
const QUICK_GROUPS = { 'group.initial.rebalance.delay.ms': '0', 'offsets.topic.num.partitions': '1' };

async function kcat(bootstrap: string, args: string[], input?: string): Promise<string[]> {
  const { stdout } = await finished(spawn('kcat', ['-q', '-b', bootstrap, ...args]), { input });
  return stdout.split('\n').slice(0, -1);
}

const resumeGroup = (bootstrap: string) =>
  kcat(bootstrap, ['-G', 'billing', '-e', '-X', 'auto.offset.reset=earliest', 'orders']);

async function wholeTopic(bootstrap: string): Promise<string[]> {
  const lines = await kcat(bootstrap, ['-C', '-e', '-t', 'orders', '-f', '%p %T %h %k %s\n']);
  return lines.toSorted((a, b) => a.charCodeAt(0) - b.charCodeAt(0));
}

test("the guide's file moves a topic and its group from Kafka", async () => {
  const classPath = mirrorClassPath();
  const kafka = await startApacheKafka({ brokers: 1, settings: QUICK_GROUPS });
  onTestFinished(() => kafka.stop());
  await WireTopic.create(kafka.ports, 'orders', { replicas: [[0], [0]], config: CONFIG });
  const input = Array.from({ length: RECORDS }, (_, index) => `key ${index}:order ${index}\n`).join('');
  await kcat(kafka.bootstrap, ['-P', '-t', 'orders', '-K:', '-H', 'shop=north'], input);
  expect(await resumeGroup(kafka.bootstrap)).toHaveLength(RECORDS);

  const cluster = await DevCluster.start({ settings: QUICK_GROUPS });
  onTestFinished(() => cluster.stop());
  const properties = join(cluster.directory, 'mirror.properties');
  const [, written] = /```properties\n(.*?)```/s.exec(GUIDE);
  const addressed = written.replace('kafka:9092', kafka.bootstrap).replace('events-bootstrap:9092', cluster.bootstrap);
  // The added line only saves a scan of every jar.
  writeFileSync(properties, `${addressed}tidemark.plugin.discovery = service_load\n`);
  const mirrorMaker = new RunningProgram(
    spawnJava('org.apache.kafka.connect.mirror.MirrorMaker', [properties, '--clusters', 'tidemark'], { classPath }),
  );
  const group = new WatchedGroup(cluster, 'billing');
  await mirrorMaker.until('the group has no lag', async () => (await group.committed()) === RECORDS);
  mirrorMaker.child.kill('SIGKILL');

  const copy = await wholeTopic(cluster.bootstrap);
  expect(copy).toHaveLength(RECORDS);
  expect(copy).toEqual(await wholeTopic(kafka.bootstrap));
  expect(await cluster.admin().topic('orders')).toMatchObject({ config: CONFIG });
  await kcat(cluster.bootstrap, ['-P', '-t', 'orders'], 'after the move\n');
  expect(await resumeGroup(cluster.bootstrap)).toEqual(['after the move']);
});
