import { spawn } from 'node:child_process';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Finding } from '../../cli/doctor/finding.ts';
import { batchOf } from '../support/batches.ts';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster, TIDEMARK } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { finished } from '../support/finished.ts';
import { stallGroup } from '../support/stalled-group.ts';
import { WireTopic } from '../support/wire-topic.ts';

let cluster: DevCluster;
const { tidemark } = commandLineOf(() => cluster);

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1, settings: { 'group.initial.rebalance.delay.ms': 0 } });
  await cluster.admin().replaceConfig({ 'group.stall.timeout.ms': '500' });
});
afterAll(() => cluster.stop());

async function pasted(command: string): Promise<string> {
  const script = `tidemark() { "$0" "${TIDEMARK}" "$@"; }; ${command}`;
  return (await finished(spawn('bash', ['-c', script, process.execPath], { cwd: cluster.directory }))).stdout;
}

test("doctor's remedies show and skip the record that stalls a group, whatever its name", async () => {
  const id = "-it's $HOME\n\u001b[2J";
  const topic = await WireTopic.create(cluster.ports, 'orders', { replicas: [[0]] });
  await topic.produce(batchOf(['fine', 'poison', 'later']));
  const leave = await stallGroup(cluster, id, topic, 1);
  await eventually(async () => (await cluster.admin().group(id)).stall?.partitions === 1);

  // A report leaves out what a broker does not answer within a second.
  const stdout = await eventually(async () => {
    const { stdout } = await tidemark('doctor');
    expect(stdout).toContain("! Group -it's $HOME\\n\\u001b[2J is stalled on orders/0 at offset 1\n");
    return stdout;
  });
  expect(stdout).toMatch(/The partition is with member wire-client-\S+ \(client wire-client at 127\.0\.0\.1\)\./);
  await eventually(async () =>
    expect((await tidemark('groups list')).stdout).toMatch(/Stable, stalled +1 +2 +[\d.]+[sm] +[\d.]+[sm] ago /),
  );
  const [show, skip] = stdout.match(/(?<=^ +)tidemark (consume|groups) .*/gm);
  expect(JSON.parse(await pasted(show))).toMatchObject({ offset: 1, value: 'poison' });
  await leave();
  await pasted(skip.replace('groups reset', 'groups reset --yes'));
  expect((await cluster.admin().groupOffsets(id)).offsets).toMatchObject([{ offset: 2 }]);
  const { findings } = JSON.parse((await tidemark('doctor -o json')).stdout);
  expect(findings.filter(({ code }: Finding) => code === 'GroupStalled')).toEqual([]);
});
