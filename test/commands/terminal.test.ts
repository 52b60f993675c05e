import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Metadata } from '../../broker/protocol/messages/metadata.ts';
import { brokerLogFile } from '../../local/layout.ts';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster, TIDEMARK } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { PseudoTerminal } from '../support/pseudo-terminal.ts';
import { ask } from '../support/wire-client.ts';

let cluster: DevCluster;
const { tidemark, onTerminal } = commandLineOf(() => cluster);

beforeAll(async () => {
  // With one broker, a topic that takes this default cannot be made, which is worth a warning.
  cluster = await DevCluster.start({ brokers: 1, quiet: true, settings: { 'default.replication.factor': 2 } });
});
afterAll(() => cluster?.stop());

test('what cannot be undone asks for a word, and any other answer, Ctrl-C or a missing terminal changes nothing', async () => {
  await cluster.admin().createTopic({ name: 'doomed', replicas: 1 });
  const answered = async (keys: string) => {
    const terminal = onTerminal('topics delete doomed');
    await terminal.shows('Type "doomed" to go on:');
    terminal.type(keys);
    return { status: await terminal.exited(), last: terminal.screen.split('\n').at(-1), tidy: terminal.isAsItWas };
  };
  for (const keys of ['y\r', '\x03']) {
    expect(await answered(keys)).toEqual({ status: 1, last: 'tidemark: Nothing was changed.', tidy: true });
  }
  expect(await tidemark('topics delete doomed', 'doomed\n')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('confirm with --yes'),
  });
  expect(await answered('doomed\r')).toEqual({ status: 0, last: 'Deleted topic doomed.', tidy: true });
});

test('a terminal gets colour unless NO_COLOR is set, and a pipe gets none', async () => {
  // On a busy machine the broker may be silent for a moment.
  await eventually(async () => {
    const [coloured, plain] = [onTerminal('status'), onTerminal('status', { env: { NO_COLOR: '1' } })];
    expect([await coloured.exited(), await plain.exited()]).toEqual([0, 0]);
    expect(coloured.output).toContain('\x1b[32mup\x1b[39m');
    for (const text of [plain.output, (await tidemark('status')).stdout]) {
      expect(text).toContain('up, controller');
      expect(text).not.toContain('\x1b');
    }
  });
});

test('status --watch fits the terminal, follows a resize and the cluster, and quits on q', async () => {
  for (let index = 0; index < 20; index++) {
    await cluster.admin().createTopic({ name: `watched.${'long-name.'.repeat(10)}${index}`, replicas: 1 });
  }
  const terminal = onTerminal('status --watch', { columns: 80, rows: 24 });
  const screen = await terminal.shows(/^watched\.long.*….*name\.0 +●$.*more topics.*q quits\.$/ms);
  expect(screen).toMatch(/^The local cluster is .*\n+BROKER .* DISK FREE\n0 .* up, controller .*\d[KMGT]i$/m);
  terminal.resize(50, 22);
  await terminal.shows(/^The local cluster.*\nID .* FREE\n.*\nwatched\..{32} +●\n.*q quits\.$/s);
  terminal.resize(140, 40);
  await cluster.admin().createTopic({ name: 'arrived', replicas: 1 });
  await terminal.shows(/^arrived +●$.*^watched\.(long-name\.){10}0 +●$/ms);
  terminal.type('q');
  expect([await terminal.exited(), terminal.isAsItWas, terminal.screen]).toEqual([0, true, '']);
});

test('status --watch gives the terminal back for Ctrl-Z, and ends on Ctrl-C or a signal', async () => {
  const shell = PseudoTerminal.run(['bash', '--norc', '-i'], {
    env: { PS1: '$ ', HISTFILE: '', NODE: process.execPath, MAIN: TIDEMARK, DATA: cluster.directory },
  });
  const watch = '"$NODE" "$MAIN" status --watch --data-dir "$DATA"';
  await shell.shows(/^\$$/);
  shell.type(`${watch}\r`);
  await shell.shows('up, controller');
  shell.type('\x1a');
  expect(await shell.shows(/Stopped.*\$$/s)).not.toContain('up, controller');
  shell.type('fg; echo "ended with $?"\r');
  await shell.shows('up, controller');
  shell.type('\x03');
  await shell.shows('ended with 0');

  const pidFile = join(cluster.directory, 'watcher');
  const signalled = PseudoTerminal.run(['sh', '-c', `echo $$ >"$PID_FILE"; exec ${watch}`], {
    env: { PID_FILE: pidFile, NODE: process.execPath, MAIN: TIDEMARK, DATA: cluster.directory },
  });
  await signalled.shows('up, controller');
  process.kill(Number(readFileSync(pidFile, 'utf8')), 'SIGTERM');
  expect([await signalled.exited(), signalled.isAsItWas]).toEqual([0, true]);
});

test("dev prints a few lines and the brokers' warnings, and keeps their JSON in a file", async () => {
  expect(cluster.output).toMatch(/^Tidemark is ready: .*\n {2}Data .*\n {2}Logs .*broker-0\/log\.jsonl/m);
  const refused = await ask(cluster.ports[0], Metadata, { topics: [{ name: 'unmade' }], allowAutoTopicCreation: true });
  expect(refused.topics[0].errorCode).not.toBe(0);
  await eventually(() =>
    /Warning from broker 0: a topic that a client asked for cannot be created .*unmade/.test(cluster.output),
  );
  expect(cluster.output).not.toContain('{"level"');
  const logged = readFileSync(brokerLogFile(cluster.directory, 0), 'utf8').trim().split('\n');
  expect(logged.map((line) => JSON.parse(line).msg)).toContain('started');
});
