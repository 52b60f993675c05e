// The image outside Kubernetes, on Podman.
import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { finished } from '../support/finished.ts';
import { freePortRange } from '../support/free-ports.ts';
import { run, testbed, until } from './support/bed.ts';
import { examplePath } from './support/examples.ts';
import { readAll, write } from './support/kcat.ts';

const IMAGE = 'localhost/tidemark:dev';

async function podman(...args: string[]): Promise<string> {
  const { stdout, stderr } = await testbed('podman', ...args);
  return args[0] === 'logs' ? stdout + stderr : stdout.trim();
}

async function start(...flags: string[]): Promise<string> {
  const id = await podman('run', '--detach', ...flags, IMAGE);
  onTestFinished(async () => void (await podman('rm', '--force', '--time=0', id)));
  return id;
}

/** A process 1 that ignored SIGTERM would be killed, and end with 137. */
async function expectCleanStop(id: string): Promise<void> {
  await podman('stop', '--time=60', id);
  expect(await podman('inspect', '--format={{.State.ExitCode}}', id)).toBe('0');
}

test('the testcontainers example passes', async () => {
  await testbed('podman-service');
  const env = {
    ...process.env,
    TIDEMARK_IMAGE: IMAGE,
    DOCKER_HOST: 'unix:///run/podman.sock',
    // Its image would have to be pulled.
    TESTCONTAINERS_RYUK_DISABLED: 'true',
  };
  const args = ['--test', '--test-reporter=tap'];
  const { stdout } = await finished(spawn(process.execPath, args, { cwd: examplePath('testcontainers'), env }));
  expect(stdout).toContain('# pass 1\n# fail 0\n');
  expect(await podman('ps', '--all', '--quiet')).toBe('');
});

test('with no arguments it is a broker at localhost:9092, which stops cleanly and keeps its records', async () => {
  const admin = await freePortRange(1);
  const id = await start('-p', '9092:9092', '-p', `${admin}:9644`);
  const untilReady = () =>
    until(async () => (await fetch(`http://127.0.0.1:${admin}/readyz`, { signal: AbortSignal.timeout(5000) })).ok);
  const greetings = { bootstrap: '127.0.0.1:9092', topic: 'greetings' };
  await untilReady();
  expect((await run('kcat', ['-L', '-b', greetings.bootstrap])).stdout).toContain('broker 0 at localhost:9092');
  await write(greetings, ['hello']);

  await expectCleanStop(id);
  const log = await podman('logs', id);
  expect(log).toContain('"msg":"stopped"');
  expect(log).not.toContain('stopping without a handover');
  await podman('start', id);
  await untilReady();
  expect(await readAll(greetings)).toEqual(['hello']);
});

test('it runs as another user, and advertises what it is told', async () => {
  const port = await freePortRange(1);
  await start('--user=12345:0', '-p', `${port}:9092`, '-e', `TIDEMARK_ADVERTISE=127.0.0.1:${port}`);
  const { stdout } = await until(() => run('kcat', ['-L', '-m', '1', '-b', `127.0.0.1:${port}`]));
  expect(stdout).toContain(`broker 0 at 127.0.0.1:${port}`);
});

test('it has native code for zstd, and needs no compiler to run', async () => {
  const port = await freePortRange(1);
  const id = await start('-p', `${port}:9092`, '-e', `TIDEMARK_ADVERTISE=127.0.0.1:${port}`);
  const packed = { bootstrap: `127.0.0.1:${port}`, topic: 'packed' };
  const record = 'tide '.repeat(1000);
  await until(() => run('kcat', ['-L', '-m', '1', '-b', packed.bootstrap]));
  await run('kcat', ['-P', '-b', packed.bootstrap, '-t', packed.topic, '-z', 'zstd'], { input: `${record}\n` });
  expect(await readAll(packed)).toEqual([record]);
  expect(await podman('exec', id, 'cat', '/proc/1/maps')).toContain('zstd-napi/build/Release/binding.node');
  expect(await podman('exec', id, 'sh', '-c', 'command -v g++ || echo none')).toBe('none');
});

test('it stops cleanly while it waits for its address', async () => {
  const id = await start('-e', 'TIDEMARK_ADVERTISE=later');
  await until(async () => expect(await podman('logs', id)).toContain('waiting for tidemark-advertise'));
  await expectCleanStop(id);
});

test.each([
  ['0.0.0.0:9092', 'CLIENT would be advertised as 0.0.0.0'],
  ['localhost', 'expected host:port, not "localhost"'],
])('tidemark-advertise %s fails with the cause', async (address, cause) => {
  const id = await start('-e', 'TIDEMARK_ADVERTISE=later');
  await until(async () => expect(await podman('logs', id)).toContain('waiting for tidemark-advertise'));
  // The container ends too, and may take the command with it, so its log has the cause as well.
  await expect(podman('exec', id, 'tidemark-advertise', address)).rejects.toThrow();
  expect(await podman('wait', id)).toBe('1');
  expect(await podman('logs', id)).toContain(cause);
});

test('a misspelt variable ends it with the right name', async () => {
  await expect(podman('run', '--rm', '-e', 'TIDEMARK_CONFIG_NUM_PARTITION=3', IMAGE)).rejects.toThrow(
    'The nearest valid name is TIDEMARK_CONFIG_NUM_PARTITIONS.',
  );
});
