import { expect, test } from 'vitest';
import { runSimulator } from './run-simulator.ts';

test('300 seeds keep every promise, and reach every kind of clean election', async () => {
  const { stdout, status } = await runSimulator('--seed', '0', '--count', '300');
  expect(stdout).toContain('"passed":300,');
  for (const kind of ['isr', 'elr', 'remembered', 'preferred']) expect(stdout).toContain(`"${kind}":`);
  expect(status).toBe(0);
});

test('60 seeds keep every promise while the cluster is resized, and end as they were told to', async () => {
  const { stdout, status } = await runSimulator('--seed', '0', '--count', '60', '--operations');
  expect(stdout).toContain('"passed":60,');
  expect(status).toBe(0);
});

test('a seed replays exactly', async () => {
  const [first, again, other] = await Promise.all(
    ['5', '5', '6'].map((seed) => runSimulator('--seed', seed, '--trace')),
  );
  expect(first.stdout).toContain('fault:');
  expect(again.stdout).toBe(first.stdout);
  expect(other.stdout).not.toBe(first.stdout);
});
