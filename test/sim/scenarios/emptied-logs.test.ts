// A log that has started over holds no record and knows no epoch, and may still be the only one that is whole.
import { expect, test } from 'vitest';
import { DELETED_SUFFIX } from '../../../broker/log/files/log-files.ts';
import { NO_EPOCH } from '../../../broker/log/log.ts';
import { batchOf } from '../../support/batches.ts';
import type { Machine } from '../../world/machine.ts';
import { API_MACHINE } from '../../world/simulated-api-server.ts';
import { slowDisk } from '../faults/sickness.ts';
import { filesOf, segmentPaths } from '../stored-files.ts';
import { Scene } from './scene.ts';

const DELETED = ['0', '1', '2'];

/**
 * Three records were committed and deleted. `b` has started over behind them, and `c` has yet to store the deletion.
 * Those two were the last ISR, and now all are down.
 */
async function allCrashed(): Promise<Scene> {
  const scene = await Scene.start({ settings: { 'broker.probation.enable': 'false' } });
  const [a, b, c] = scene.replicas;
  for (const value of DELETED) await scene.write(value);
  const heal = slowDisk(scene.world, c, { appendMs: 0, syncMs: 1e6 });
  b.wipe();
  await scene.untilState({ isr: [a.id, c.id] });
  await scene.deleteAll();
  b.start();
  await scene.untilHealthy();
  expect(scene.replicaOn(b)?.log).toMatchObject({ lastEpoch: NO_EPOCH, endOffset: DELETED.length });
  a.crash();
  await scene.untilState({ leader: b.id });
  for (const machine of [b, c]) machine.crash();
  await scene.untilState({ leader: -1 });
  heal();
  return scene;
}

function loseFiles(machine: Machine, pattern: RegExp): void {
  for (const path of filesOf(machine, 'orders-0'))
    if (pattern.test(path)) machine.disk.rename(path, path + DELETED_SUFFIX);
}

/** Resolves to whether the end of the log on `b` goes back. */
function goesBackWithin(scene: Scene, ms: number): Promise<boolean> {
  const endOffset = () => scene.replicaOn(scene.replicas[1])?.log.endOffset ?? DELETED.length;
  return scene.world.scheduler.run(ms, () => endOffset() < DELETED.length);
}

test.each([1, 2])('it is elected before a log that has lost its tail and ends at %i', async (endOffset) => {
  const scene = await allCrashed();
  const [, b, c] = scene.replicas;
  const [path] = segmentPaths(c, 'orders-0');
  const kept = (c.disk.readFile(path) as Buffer).subarray(0, endOffset * batchOf(['0']).length);
  loseFiles(c, /\d{20}\./);
  c.disk.open(path).write(kept, 0);
  for (const machine of [b, c]) machine.start();
  await scene.write('next');
  expect([scene.replicaOn(scene.leader)?.highWatermark, scene.valuesOn(c)]).toEqual([DELETED.length + 1, ['next']]);
});

test('it is not cut while it is remembered, though its leader has forgotten the deletion', async () => {
  const scene = await allCrashed();
  const [, b, c] = scene.replicas;
  for (const machine of [b, c]) machine.start();
  await scene.untilState({ leader: c.id });
  expect(scene.replicaOn(c)?.log.startOffset).toBe(0);
  expect(await goesBackWithin(scene, 2000)).toBe(false);
  expect(scene.state.isr).toContain(b.id);
});

test('it is not cut while the proposal to add it to the ISR is on its way', async () => {
  const scene = await allCrashed();
  const { world, replicas } = scene;
  const [, b, c] = replicas;
  for (const machine of [b, c]) machine.start();
  await scene.untilState({ isr: [c.id, b.id] });
  await world.order('configureTopics', { name: 'orders', config: { 'min.insync.replicas': '1' } });
  const heal = world.isolate(b, [scene.controller.name, API_MACHINE]);
  await scene.untilState({ isr: [c.id] });
  world.api.slowMs = () => 300;
  heal();
  await world.until('it is not proposed', () => scene.replicaOn(c)?.leadership?.proposal?.add[0]?.id === b.id);
  for (const end of [...world.network.ends]) if (end.process === b.process) end.abort('reset');
  expect(await goesBackWithin(scene, 2000)).toBe(false);
  expect(scene.state.isr).toContain(b.id);
});

test('it copies all of a leader that was elected uncleanly while it was remembered', async () => {
  const scene = await allCrashed();
  const [, b, c] = scene.replicas;
  c.wipe();
  b.start();
  await scene.untilState({ remembered: [b.id] });
  b.crash();
  c.start();
  await scene.world.run(5000);
  await scene.world.order('electLeaders', { ...scene.id, kind: 'unclean' });
  await scene.world.run(500);
  const values = ['w', 'x', 'y', 'z'];
  for (const value of values) scene.send(value, 'leader');
  b.start();
  await scene.untilState({ isr: [c.id, b.id] });
  expect(scene.valuesOn(b)).toEqual(values);
});

test('a new volume is not elected before a log that lacks only its first segment', async () => {
  const scene = await Scene.start({ config: { 'segment.ms': '1000' } });
  const [a, b, c] = scene.replicas;
  c.crash();
  await scene.write('lost');
  await scene.world.run(2000);
  scene.replicaOn(a)?.append(batchOf(['kept'], { timestampMs: scene.world.scheduler.wallMs }), 'all');
  await scene.world.run(100);
  a.wipe();
  b.crash();
  loseFiles(b, /0{20}\.|checkpoint/);
  for (const machine of [a, b]) machine.start();
  await scene.write('next');
  expect(scene.valuesOn(a)).toEqual(['kept', 'next']);
});
