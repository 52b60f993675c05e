// The tests are one story: each starts where the one before ended.
import { statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ErrorCode } from '../../broker/protocol/error-codes.ts';
import type { Finding } from '../../cli/doctor/finding.ts';
import { batchOf } from '../support/batches.ts';
import { commandLineOf, spawnTidemark } from '../support/command-line.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { finished } from '../support/finished.ts';
import { freePortRange } from '../support/free-ports.ts';
import { WireTopic } from '../support/wire-topic.ts';

let cluster: DevCluster;
let bulk: WireTopic;
const { tidemark, json } = commandLineOf(() => cluster);

beforeAll(async () => {
  cluster = await DevCluster.start({ settings: { 'auto.leader.rebalance.enable': false } });
  await cluster.admin().createTopic({ name: 'orders', partitions: 3 });
  const config = { 'follower.replication.throttled.replicas': '*', 'leader.replication.throttled.replicas': '*' };
  bulk = await WireTopic.create(cluster.ports, 'bulk', { replicas: [[1, 2, 0]], config });
});
afterAll(() => cluster.stop());

/** Waits until these are all the causes, in this order. Notes do not count: the machine's own disk may be filling. */
function diagnosis(...causes: string[]): Promise<Finding[]> {
  return eventually(async () => {
    const { status, stdout } = await tidemark('doctor -o json');
    const findings = (JSON.parse(stdout).findings as Finding[]).filter(({ severity }) => severity !== 'note');
    expect(findings.map(({ cause }) => cause)).toEqual(causes);
    expect(status).toBe(causes.length === 0 ? 0 : 2);
    return findings;
  });
}

/** Runs the command that the finding suggests, as it stands. */
function follow({ remedies }: Finding, words: string, ...more: string[]) {
  const command = remedies.find((remedy) => remedy.command?.startsWith(`tidemark ${words}`))?.command ?? 'none';
  return finished(spawnTidemark([...command.split(' ').slice(1), ...more]));
}

test('a dead broker, though it is the first to be tried, and the topic that it leaves under min ISR', async () => {
  await cluster
    .admin()
    .createTopic({ name: 'strict', assignment: [[1, 2, 0]], config: { 'min.insync.replicas': '3' } });
  await diagnosis();
  await cluster.kill(0);
  const [, underMinIsr] = await diagnosis('Broker 0 is down', 'Topic strict is under min ISR');
  expect(underMinIsr.followsFrom).toEqual(['Broker 0 is down']);
  expect(underMinIsr.evidence[0]).toBe('strict/0 has 2 in sync and needs 3: it lacks broker 0.');
  expect((await tidemark('status')).stdout).toMatch(/^0 +- +down .*^strict +! +● +○$/ms);
  await follow(underMinIsr, 'topics alter');
  await diagnosis('Broker 0 is down');
});

test('a limit that a client has just met is a note', async () => {
  expect((await bulk.produce(batchOf(['x'.repeat(1_100_000)]))).errorCode).toBe(ErrorCode.MESSAGE_TOO_LARGE);
  const { findings } = JSON.parse((await tidemark('doctor -o json')).stdout);
  expect(findings).toContainEqual(
    expect.objectContaining({ severity: 'note', cause: 'Clients of broker 1 have lately met max.message.bytes' }),
  );
});

test('a follower that lags', async () => {
  for (let count = 0; count < 12; count++)
    expect((await bulk.produce(batchOf(['x'.repeat(900_000)]))).errorCode).toBe(0);
  const unmoved = { topic: 'strict', partition: 0, replicas: [1, 2, 0] };
  await cluster.admin(1).reassign({ reassignments: [unmoved], throttleBytesPerSecond: 1000 });
  cluster.spawnBroker(0);
  const [lagging] = await diagnosis('Broker 0 lags behind its leaders');
  expect(lagging.evidence.join('\n')).toMatch(/^On bulk\/0 it is \d+ records .* behind broker 1\.$/m);
  await follow(lagging, 'reassign --lift-throttle');
  await cluster.untilHealthy();
});

test('skewed leaders, after a restart and by assignment', async () => {
  await cluster.admin(1).createTopic({ name: 'lopsided', assignment: Array(6).fill([1, 2, 0]) });
  await follow((await diagnosis('Leaders are skewed'))[0], 'leaders elect');
  await eventually(async () => (await cluster.admin(1).cluster()).partitions.nonPreferredLeader === 0);
  await follow((await diagnosis('Leaders are skewed'))[0], 'rebalance');
  await diagnosis();
});

test('a full disk, and not the lag that follows from it', async () => {
  const { blocks, bsize } = statfsSync(cluster.directory);
  await cluster.kill(0, 'SIGTERM');
  expect((await tidemark('produce bulk', 'missed')).status).toBe(0);
  cluster.spawnBroker(0, ['--set', `log.reserved.bytes=${blocks * bsize}`]);
  await diagnosis('The disk of broker 0 is full');
  await cluster.kill(0, 'SIGTERM');
  await cluster.restart(0);
  await cluster.untilHealthy();
});

test('an offline partition, and the unclean election that says what it loses', async () => {
  await cluster.admin().createTopic({ name: 'frail', assignment: [[0, 1]], config: { 'min.insync.replicas': '1' } });
  for (const name of ['orders', 'bulk', 'strict', 'lopsided']) await cluster.admin().deleteTopic(name);
  expect((await tidemark('produce frail', 'kept')).status).toBe(0);
  await cluster.kill(1, 'SIGTERM');
  expect((await tidemark('produce frail', 'lost')).status).toBe(0);
  await cluster.kill(0);
  await cluster.restart(1);
  const [, offline] = await diagnosis(
    'Broker 0 is down',
    'Partition frail/0 is offline, and can be neither read nor written',
  );
  expect(offline.evidence).toEqual(['frail/0 waits for broker 0, which holds every acknowledged write.']);

  const unconfirmed = await tidemark('leaders elect frail --unclean');
  expect(unconfirmed.stderr).toContain('Broker 1 would lead instead. Its log ends at offset 1.');
  expect(unconfirmed.status).toBe(1);
  expect((await json('topics describe frail')).partitionStates[0].leader).toBeNull();
  await follow(offline, 'leaders elect', '--yes');
  expect((await tidemark('consume frail -e')).stdout).toBe('kept\n');
  await cluster.restart(0);
  await cluster.untilHealthy();
});

test('the count of unclean elections outlives the controller that made them', async () => {
  const controller = (await cluster.admin().cluster()).controllerId as number;
  await cluster.kill(controller, 'SIGTERM');
  await cluster.restart(controller);
  await cluster.untilHealthy();
  expect(await cluster.metric('tidemark_leader_elections_total{kind="unclean"}')).toBe(0);
  expect(await cluster.metric('tidemark_recorded_unclean_elections')).toBe(1);
});

test('a wrong clock, which the metrics show too, and a default that one broker alone has', async () => {
  await cluster.kill(0, 'SIGTERM');
  const hourSlow = 'const now = Date.now; Date.now = () => now() - 3_600_000;';
  vi.stubEnv('NODE_OPTIONS', `--import=data:text/javascript,${encodeURIComponent(hourSlow)}`);
  cluster.spawnBroker(0, ['--set', 'log.retention.hours=1']);
  vi.unstubAllEnvs();
  const [, defaults] = await diagnosis(
    "The clock of broker 0 is 60m behind the cluster's time",
    "The brokers' settings give topics different defaults",
  );
  expect(defaults.evidence[0]).toBe(
    'The default of retention.ms is 3600000 on broker 0 and not set on brokers 1 and 2.',
  );
  expect(await cluster.metric('tidemark_clock_skew_seconds', [0])).toBeCloseTo(-3600, -1);
  await cluster.kill(0, 'SIGTERM');
  await cluster.restart(0);
  await cluster.untilHealthy();
});

test('a metadata store that does not answer, also once the controller is lost with it', async () => {
  const controller = (await cluster.admin().cluster()).controllerId as number;
  const cause = 'The brokers cannot reach their metadata store';
  cluster.supervisor?.kill('SIGSTOP');
  await diagnosis(cause);
  // The frozen supervisor cannot reap it, so there is no waiting for it to be gone.
  process.kill(cluster.pid(controller), 'SIGKILL');
  const [, noController] = await diagnosis(cause, 'There is no controller', `Broker ${controller} is down`);
  expect(noController.followsFrom).toEqual([cause]);
  cluster.supervisor?.kill('SIGCONT');
});

test('a cluster of which no broker answers', async () => {
  await cluster.down();
  const [{ evidence }] = await diagnosis('No broker answers');
  expect(evidence).toEqual(cluster.ids.map((id) => expect.stringMatching(`^broker ${id}: .*ECONNREFUSED`)));
});

test('an API server that this machine cannot reach', async () => {
  const path = join(cluster.directory, 'kubeconfig');
  const server = `https://127.0.0.1:${await freePortRange(1)}`;
  const contexts = [{ name: 'a', context: { cluster: 'a', user: 'a' } }];
  const parts = { clusters: [{ name: 'a', cluster: { server } }], users: [{ name: 'a', user: {} }], contexts };
  writeFileSync(path, JSON.stringify({ apiVersion: 'v1', kind: 'Config', 'current-context': 'a', ...parts }));
  const { status, stdout } = await finished(spawnTidemark(['doctor', '--kubeconfig', path]), { mayFail: true });
  expect(stdout).toContain(`✗ The Kubernetes API server is unreachable\n  ${server}: connect ECONNREFUSED`);
  expect(status).toBe(2);
});
