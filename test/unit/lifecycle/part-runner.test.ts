import { expect, test } from 'vitest';
import { PartRunner } from '../../../broker/lifecycle/part-runner.ts';

/** Parts that note what happens to them. A step whose note is in `failing` throws. */
function noting(names: string[], ...failing: string[]) {
  const notes: string[] = [];
  const note = (what: string) => {
    notes.push(what);
    if (failing.includes(what)) throw new Error(`cannot ${what}`);
  };
  const parts = names.map((name) => ({
    name,
    async start() {
      note(`start ${name}`);
      const later = (step: string) => async () => note(`${await step} ${name}`);
      return { onMetadata: () => note(`tell ${name}`), stop: later('stop'), close: later('close') };
    },
  }));
  return { runner: new PartRunner(parts), notes };
}

test('parts start and hear of changes in order, then all stop in reverse order, and then all close', async () => {
  const { runner, notes } = noting(['a', 'b']);
  await runner.start({});
  runner.onMetadata({}, {});
  await runner.stop();
  expect(notes.join(', ')).toBe('start a, start b, tell a, tell b, stop b, stop a, close b, close a');
});

test('a start that fails half way stops what it started, once, and gives its own cause', async () => {
  const { runner, notes } = noting(['a', 'b', 'c', 'd'], 'start c', 'stop b');
  await expect(runner.start({})).rejects.toThrow('cannot start c');
  await runner.stop();
  expect(notes.join(', ')).toBe('start a, start b, start c, stop b, stop a, close b, close a');
});

test('a part that fails to stop keeps no other from closing', async () => {
  const { runner, notes } = noting(['a', 'b'], 'stop b');
  await runner.start({});
  await expect(runner.stop()).rejects.toThrow('cannot stop b');
  expect(notes.slice(2).join(', ')).toBe('stop b, stop a, close b, close a');
});

test('a part sees what earlier parts provide, getters stay live, and it never sees what later ones provide', async () => {
  let level = 1;
  const gauge = {
    get level() {
      return level;
    },
  };
  let seen: object | undefined;
  const reader = {
    name: 'reader',
    start(needs: object) {
      seen = needs;
      return { provides: { own: true } };
    },
  };
  const last = { name: 'last', start: () => ({ provides: { late: true } }) };
  const runner = new PartRunner([{ name: 'gauge', start: () => ({ provides: gauge }) }, reader, last]);
  expect(runner.contextOf(reader)).toBeUndefined();
  const all = await runner.start({ given: true });
  level = 2;
  expect({ ...seen }).toEqual({ given: true, level: 2 });
  expect({ ...runner.contextOf(reader) }).toEqual({ given: true, level: 2, own: true });
  expect({ ...all }).toEqual({ given: true, level: 2, own: true, late: true });
});

test('no part can replace what another provides', async () => {
  const runner = new PartRunner([{ name: 'usurper', start: () => ({ provides: { host: {} } }) }]);
  await expect(runner.start({ host: {} })).rejects.toThrow('the part usurper provides host');
});
