import { expect, test } from 'vitest';
import { optionalPart } from '../../../broker/lifecycle/optional-part.ts';
import { Scheduler, SimulatedProcess } from '../../world/scheduler.ts';

const LOAD_MS = 100;

/** A part that is wanted from version 1 of the metadata on, and whose first `failures` loads fail. */
function setUp({ version = 0, failures = 0 } = {}) {
  const scheduler = new Scheduler();
  const clock = new SimulatedProcess(scheduler, 'broker');
  const notes: string[] = [];
  const errors: object[] = [];
  const needs = { image: { version }, host: { clock, logger: { debug() {}, error: (fields) => errors.push(fields) } } };
  const start = () => {
    notes.push(`start at ${needs.image.version}`);
    return {
      provides: 'service',
      onMetadata: ({ before, image }) => notes.push(`${before.version} to ${image.version}`),
      stop: () => void notes.push('stop'),
      close: () => void notes.push('close'),
    };
  };
  const load = () => {
    notes.push('load');
    const fails = notes.length <= failures;
    return new Promise((resolve, reject) =>
      clock.after(LOAD_MS, () => (fails ? reject('EMFILE') : resolve({ start }))),
    );
  };
  const running = optionalPart({ name: 'extra', isWanted: (image) => image.version >= 1, load }).start(needs);
  const commit = () => {
    const before = needs.image;
    needs.image = { version: before.version + 1 };
    running.onMetadata({ before, image: needs.image }, {});
  };
  return { running, optional: running.provides.extra, commit, notes, errors, run: (ms: number) => scheduler.run(ms) };
}

test('a part that is never wanted is never loaded', async () => {
  const { running, optional, notes, run } = setUp({ version: -1 });
  running.onMetadata({}, {});
  await run(10_000);
  await running.stop();
  await running.close();
  expect([notes, optional.current]).toEqual([[], undefined]);
});

test('it loads once, starts from the changes that came meanwhile, and hears of each later one', async () => {
  const { running, optional, commit, notes, run } = setUp();
  commit();
  await run(LOAD_MS / 2);
  commit();
  const waiting = optional.load();
  expect(optional.current).toBeUndefined();
  await run(LOAD_MS);
  commit();
  expect([await waiting, await optional.load(), optional.current]).toEqual(['service', 'service', 'service']);
  await running.stop();
  await running.close();
  expect(notes).toEqual(['load', 'start at 2', '2 to 3', 'stop', 'close']);
});

test('it loads with no change if the metadata wants it from the start, or if a request asks for it', async () => {
  const [wanted, asked] = [setUp({ version: 1 }), setUp()];
  void asked.optional.load();
  for (const { run } of [wanted, asked]) await run(2 * LOAD_MS);
  expect([...wanted.notes, ...asked.notes]).toEqual(['load', 'start at 1', 'load', 'start at 0']);
});

test('a stop while it loads releases those who wait at once, and the part never starts', async () => {
  const { running, optional, commit, notes, run } = setUp();
  commit();
  const waiting = optional.load();
  await running.stop();
  expect([await waiting, await optional.load()]).toEqual([undefined, undefined]);
  await run(10_000);
  await running.close();
  expect([notes, optional.current]).toEqual([['load'], undefined]);
});

test('a failed load is logged and tried again, and those who wait go on waiting', async () => {
  const { optional, notes, errors, run } = setUp({ version: 1, failures: 2 });
  const waiting = optional.load();
  await run(10_000);
  expect(await waiting).toBe('service');
  expect(notes).toEqual(['load', 'load', 'load', 'start at 1']);
  expect(errors).toEqual(Array(2).fill({ part: 'extra', cause: 'EMFILE' }));
});

test('a load that keeps failing stops the broker, and names the part and the cause', async () => {
  const { notes, run } = setUp({ version: 1, failures: Infinity });
  await expect(run(60_000)).rejects.toThrow('cannot load the part extra: EMFILE');
  expect(notes).toHaveLength(5);
});

test('a stop ends the retries', async () => {
  const { running, notes, run } = setUp({ version: 1, failures: Infinity });
  await run(2 * LOAD_MS);
  await running.stop();
  await run(60_000);
  expect(notes).toEqual(['load']);
});
