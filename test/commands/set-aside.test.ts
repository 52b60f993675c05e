// The tests are one story: each starts where the one before ended.
import { cpSync, existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Finding } from '../../cli/doctor/finding.ts';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';

/** As release 0.1.0 names what it cuts off. */
const DAMAGED = 'orders-0/00000000000000000007.log.1700000000000.damaged';
const LOST = 'orders-0/00000000000000000040.00000000000000000056.lost.damaged';
const NAMELESS = 'aside+nameless-3';

let cluster: DevCluster;
let oldLogBytes: number;
const { tidemark, json } = commandLineOf(() => cluster);
const on = (id: number, path: string) => join(cluster.logDirectory(id), path);
const listed = async (words = '') =>
  (await json(`set-aside list${words}`)).files.map(({ broker, kind, path, bytes }) => [broker, kind, path, bytes]);

async function findings(...codes: string[]): Promise<Finding[]> {
  const all: Finding[] = JSON.parse((await tidemark('doctor -o json')).stdout).findings;
  return all.filter(({ code }) => codes.includes(code));
}

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 2 });
  for (const name of ['orders', 'reused', 'named.damaged']) {
    await cluster.admin().createTopic({ name, assignment: [[0, 1]] });
    expect((await tidemark(`produce ${name}`, 'first')).status).toBe(0);
  }
});
afterAll(() => cluster.stop());

test('what an earlier run left is counted, with its bytes', async () => {
  expect((await tidemark('set-aside list')).stdout).toBe('Set aside: nothing.\n');
  const copy = join(cluster.directory, 'copy');
  cpSync(on(1, 'reused-0'), copy, { recursive: true });
  await cluster.admin().deleteTopic('reused');
  await eventually(() => !existsSync(on(1, 'reused-0')));
  await cluster.kill(1, 'SIGTERM');
  cpSync(copy, on(1, 'reused-0'), { recursive: true });
  writeFileSync(on(1, DAMAGED), Buffer.alloc(3000));
  for (const id of cluster.ids) writeFileSync(on(id, LOST), Buffer.alloc(500));
  mkdirSync(on(1, NAMELESS));
  writeFileSync(on(1, `${NAMELESS}/00000000000000000000.log`), Buffer.alloc(70));
  await cluster.restart(1);
  await cluster.untilHealthy();

  await eventually(async () => {
    const names = readdirSync(on(1, 'reused-0'));
    oldLogBytes = names.reduce((sum, name) => sum + statSync(on(1, `reused-0/${name}`)).size, 0);
    expect(await cluster.metric('tidemark_set_aside_bytes', [1])).toBe(3570 + oldLogBytes);
  });
  expect(await listed()).toEqual([
    [0, 'lost', LOST, 500],
    [1, 'log', NAMELESS, 70],
    [1, 'damaged', DAMAGED, 3000],
    [1, 'lost', LOST, 500],
    [1, 'log', 'reused-0', oldLogBytes],
  ]);
  expect(await cluster.metric('tidemark_set_aside_files{kind="log"}')).toBe(2);
  expect(await cluster.metric('tidemark_lost_offsets{topic="orders",partition="0"}', [0])).toBe(16);
});

test('doctor names the lost offsets and their brokers, and notes the files', async () => {
  const [lost, ...notes] = await findings('RecordsLost', 'FilesSetAside');
  expect(lost).toMatchObject({ severity: 'warning', cause: 'Records of orders/0 are lost' });
  expect(lost.evidence).toContain('orders/0, offsets 40 to 55: the damaged bytes are kept on brokers 0 and 1.');
  expect(notes).toMatchObject([
    { severity: 'note', cause: 'Broker 0 has set aside 1 file, with 500B' },
    { severity: 'note', cause: expect.stringMatching(/^Broker 1 has set aside 4 files, with [\d.]+Ki$/) },
  ]);
  expect((await tidemark('doctor')).status).toBe(2);
});

test('a log that makes way for a new topic of its name is listed under its new one', async () => {
  await cluster.admin().createTopic({ name: 'reused', assignment: [[1, 0]] });
  expect((await tidemark('produce reused', 'second')).status).toBe(0);
  await expect(cluster.admin().removeSetAside({ broker: 1, path: 'reused-0' })).rejects.toThrow('has not removed');
  const moved = (await listed(' --kind log')).filter(([, , path]) => path !== NAMELESS);
  expect(moved).toEqual([[1, 'log', expect.stringMatching(/^aside\+.+-0$/), oldLogBytes]]);
});

test('nothing else can be removed, and nothing without the token', async () => {
  const outside = join(cluster.directory, 'outside');
  mkdirSync(outside);
  writeFileSync(join(outside, 'a.damaged'), 'kept');
  symlinkSync(outside, on(1, 'aside+link-0'));
  symlinkSync(outside, on(1, 'link-0'));
  const others = [
    ...['orders-0', 'orders-0/00000000000000000000.log', 'named.damaged-0', 'meta.properties', '.metadata', '.'],
    ...['../../outside/a.damaged', 'link-0/a.damaged', 'aside+link-0', `${NAMELESS}/../orders-0`, `./${DAMAGED}`],
  ];
  for (const path of [...others.map((path) => on(1, path)), ...others]) {
    await expect(cluster.admin().removeSetAside({ broker: 1, path }), path).rejects.toMatchObject({ status: 404 });
  }
  const query = new URLSearchParams({ broker: '1', path: DAMAGED });
  expect((await fetch(`${cluster.adminUrl(1)}/v1/set-aside?${query}`, { method: 'DELETE' })).status).toBe(401);
  expect(others.filter((path) => !existsSync(on(1, path)))).toEqual([]);
  expect((await tidemark(`set-aside remove ${DAMAGED} orders-0 --yes`)).stderr).toContain('lacks orders-0.');
  expect((await tidemark('set-aside list --broker 7')).stderr).toContain('There is no broker 7.');
});

test('a removal shows what is at stake, and needs consent', async () => {
  const before = await listed();
  expect(before).toHaveLength(5);
  const dry = await tidemark('set-aside remove --kind lost --dry-run');
  expect(dry.stdout).toMatch(/^1 +lost +500B +orders-0\/\S+ +offsets 40 to 55\nWould remove: 2 files with 1000B\.$/m);
  const unconfirmed = await tidemark('set-aside remove');
  expect([unconfirmed.status, unconfirmed.stderr]).toEqual([1, expect.stringContaining('will lose 5 files')]);
  expect(await listed()).toEqual(before);
});

test('removing the files of a loss ends its finding and its series', async () => {
  expect((await json(`set-aside remove ${LOST} --broker 0 --yes`)).files).toMatchObject([{ broker: 0, path: LOST }]);
  expect(cluster.ids.map((id) => existsSync(on(id, LOST)))).toEqual([false, true]);
  expect((await tidemark('set-aside remove --kind lost --yes')).stdout).toBe('Removed 1 file with 500B.\n');
  await eventually(async () => (await cluster.metric('tidemark_lost_offsets')) === 0);
  expect(await findings('RecordsLost')).toEqual([]);
});

test('the rest goes too, and the logs in use stay whole', async () => {
  const paths = (await listed()).map(([, , path]) => path);
  expect(paths).toHaveLength(3);
  expect((await tidemark('set-aside remove --yes')).status).toBe(0);
  expect(paths.filter((path) => existsSync(on(1, path)))).toEqual([]);
  await eventually(async () => (await cluster.metric('tidemark_set_aside_')) === 0);
  expect(await findings('FilesSetAside')).toEqual([]);
  expect((await tidemark('consume reused -e')).stdout).toBe('second\n');
  expect((await tidemark('consume orders -e')).stdout).toBe('first\n');
});

test('a broker that gives no list is named, and fails a removal', async () => {
  await cluster.kill(1, 'SIGTERM');
  const { status, stdout } = await tidemark('set-aside remove --yes');
  expect([status, stdout]).toEqual([1, expect.stringContaining('Broker 1 is left out, since it gave no list: ')]);
});
