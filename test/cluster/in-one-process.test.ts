import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

// In a process of its own, so that nothing else holds a handle.
test('brokers that have stopped, or have failed to start, leave no file, port or timer in their process', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(import.meta.dirname, 'in-one-process.ts')]);
  expect(JSON.parse(stdout)).toEqual({
    'three brokers': [],
    'a busy PEER port': [],
    'a busy OTHER port': [],
    'a busy ADMIN port': [],
    'a log of a later release': [],
    'a part that fails': [],
  });
});
