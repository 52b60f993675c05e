import { expect, test } from 'vitest';
import { NO_EPOCH } from '../../../broker/log/log.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { segmentPaths } from '../stored-files.ts';
import { Scene } from './scene.ts';

test('below min ISR, acks=all is refused and the high watermark stands still', async () => {
  const scene = await Scene.start();
  const [a, b, c] = scene.replicas;
  await scene.write('safe');
  b.crash();
  await scene.untilState({ isr: [a.id, c.id] });
  c.crash();
  const caught = scene.send('caught');
  await scene.untilState({ isr: [a.id], elr: [c.id] });
  await scene.world.run(100);
  expect(caught.errorCode).toBe(ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND);
  expect(scene.send('refused').errorCode).toBe(ErrorCode.NOT_ENOUGH_REPLICAS);
  expect(scene.send('hidden', 'leader').errorCode).toBe(ErrorCode.NONE);
  expect(scene.replicaOn(a)?.highWatermark).toBe(1);
});

test('a former leader drops what it alone had', async () => {
  const scene = await Scene.start();
  const [a, b] = scene.replicas;
  await scene.write('both');
  const heal = scene.cutOff(a);
  const orphan = scene.send('orphan');
  a.crash();
  await scene.untilState({ leader: b.id });
  await scene.write('later');
  heal();
  a.start();
  await scene.untilHealthy();
  expect([orphan.errorCode, scene.valuesOn(a)]).toEqual([undefined, ['both', 'later']]);
});

/** The first leader is down with an orphan at offset 1, where the second leader has written another record. */
async function sceneWithOrphan(): Promise<Scene> {
  const scene = await Scene.start({
    config: { 'min.insync.replicas': '1', 'leader.replication.throttled.replicas': '*' },
    settings: { 'leader.replication.throttled.rate': '1000' },
  });
  const [a, b] = scene.replicas;
  await scene.write('both');
  const heal = scene.cutOff(a);
  scene.send('orphan');
  a.crash();
  await scene.untilState({ leader: b.id });
  await scene.write('later');
  heal();
  return scene;
}

test('an orphan never counts as committed, though the leader has forgotten the epochs around it', async () => {
  const scene = await sceneWithOrphan();
  const [a, b, c] = scene.replicas;
  b.crash();
  await scene.untilState({ leader: c.id });
  await scene.write('third epoch');
  await scene.deleteAll();
  // Epochs are forgotten by the first deletion after their segments have gone.
  await scene.deleteAll();
  expect(scene.replicaOn(c).log.epochAt(1)).toBe(NO_EPOCH);
  // A slot that is throttled gets watermarks, and no other answer.
  scene.replicaOn(c).leadership.context.throttles.leader.spend(2000);
  a.start();
  const countsOrphan = () => (scene.replicaOn(a)?.highWatermark ?? 0) === 2;
  expect(await scene.world.scheduler.run(5000, countsOrphan)).toBe(false);
  expect(scene.replicaOn(a)?.log).toMatchObject({ localStartOffset: 3, endOffset: 3 });
});

test("an orphan is dropped even if it ends where the leader's copy of the log begins", async () => {
  const scene = await sceneWithOrphan();
  const [a, b, c] = scene.replicas;
  await scene.deleteAll();
  c.crash();
  c.wipe();
  c.start();
  await scene.untilState({ isr: [b.id] });
  await scene.untilState({ isr: [b.id, c.id] });
  await scene.write('kept');
  b.crash();
  await scene.untilState({ leader: c.id });
  a.start();
  await scene.untilState({ isr: [c.id, a.id] });
  expect(scene.valuesOn(a)).toEqual(['kept']);
});

test.each([2, 3, 4])(
  'an empty log that begins at 3 copies all of a leader that was elected uncleanly and ends at %i',
  async (endOffset) => {
    const scene = await Scene.start({
      config: { 'min.insync.replicas': '1', 'unclean.leader.election.enable': 'true' },
    });
    const [a, b, c] = scene.replicas;
    await scene.write('0');
    c.crash();
    b.crash();
    for (const value of ['lost', 'lost']) await scene.write(value);
    await scene.deleteAll();
    b.wipe();
    b.start();
    await scene.untilState({ isr: [a.id, b.id] });
    for (const machine of [a, b]) machine.crash();
    c.start();
    await scene.untilState({ leader: c.id });
    const values = ['0', '1', '2', '3'].slice(0, endOffset);
    for (const value of values.slice(1)) await scene.write(value);
    b.start();
    await scene.untilState({ isr: [c.id, b.id] });
    expect(scene.valuesOn(b)).toEqual(values);
  },
);

test('a replica that stopped cleanly below min ISR is elected, and one that left earlier is not', async () => {
  const scene = await Scene.start();
  const [a, b, c] = scene.replicas;
  c.stop();
  await scene.write('without c');
  b.stop();
  await scene.untilState({ isr: [a.id], elr: [b.id] });
  await scene.world.until('they do not stop', () => b.isDown && c.isDown);
  a.wipe();
  c.start();
  await scene.world.run(20_000);
  expect(scene.state.leader).toBe(-1);
  b.start();
  await scene.write('again');
  expect(scene.valuesOn(c).slice(-2)).toEqual(['without c', 'again']);
});

test('after all crash, the last leader is not elected with an empty disk', async () => {
  const scene = await Scene.start();
  const [a, b, c] = scene.replicas;
  await scene.write('precious');
  c.crash();
  await scene.untilState({ isr: [a.id, b.id] });
  b.crash();
  await scene.untilState({ isr: [a.id] });
  a.wipe();
  for (const machine of [a, c]) machine.start();
  await scene.world.run(20_000);
  expect(scene.state).toMatchObject({ leader: -1, remembered: [a.id], elr: [b.id] });
  b.start();
  await scene.untilHealthy();
  expect([scene.state.leader, scene.valuesOn(a)]).toEqual([b.id, ['precious']]);
});

test.each([1, 2, 3, 4])('with flush.messages=1, cutting all power loses nothing, seed %i', async (seed) => {
  const scene = await Scene.start({ seed, controllerHolds: 'leader', config: { 'flush.messages': '1' } });
  await scene.write('precious');
  for (const machine of scene.replicas) machine.cutPower();
  await scene.world.startAll();
  for (const machine of scene.replicas) expect(scene.valuesOn(machine)).toEqual(['precious']);
});

test('flush.ms syncs a record that has waited that long', async () => {
  const scene = await Scene.start({ config: { 'flush.ms': '500' } });
  await scene.write('x');
  const flushed = () => scene.replicas.slice(0, 3).map((machine) => scene.replicaOn(machine)?.log.flushedOffset);
  expect(flushed()).toEqual([0, 0, 0]);
  await scene.world.run(600);
  expect(flushed()).toEqual([1, 1, 1]);
});

test.each(['order', 'topic setting'])(
  'an unclean election by %s takes the longest live log, and is counted',
  async (by) => {
    const scene = await Scene.start({ config: { 'min.insync.replicas': '1' } });
    const [a, b, c] = scene.replicas;
    for (const [machine, value] of [
      [b, 'one'],
      [c, 'two'],
      [a, 'three'],
    ] as const) {
      await scene.write(value);
      machine.crash();
      await scene.world.run(1000);
    }
    for (const machine of [b, c]) machine.start();
    await scene.world.run(5000);
    expect(scene.state.leader).toBe(-1);
    const config = { 'min.insync.replicas': '1', 'unclean.leader.election.enable': 'true' };
    if (by === 'order') await scene.world.request('electLeaders', { ...scene.id, kind: 'unclean' });
    else await scene.world.request('configureTopics', { name: 'orders', config });
    await scene.write('four');
    a.start();
    await scene.untilHealthy();
    expect([scene.state.leader, scene.valuesOn(a)]).toEqual([c.id, ['one', 'two', 'four']]);
    expect(scene.world.events).toContainEqual({ type: 'election', kind: 'unclean' });
  },
);

test.each(['leader', 'follower'])(
  'a reassignment keeps to the %s throttle, and the old copy is deleted',
  async (side) => {
    const scene = await Scene.start({
      config: { [`${side}.replication.throttled.replicas`]: '*' },
      settings: { [`${side}.replication.throttled.rate`]: '10000', 'replica.fetch.max.bytes': '2000' },
    });
    const [a, b, c] = scene.replicas;
    for (let count = 0; count < 100; count++) expect(await scene.write('x'.repeat(930))).toBeLessThan(20);
    const target = [scene.controller.id, b.id, c.id];
    await scene.world.request('reassignPartitions', { ...scene.id, replicas: target });
    const tookMs = await scene.world.until('it does not complete', () => scene.state.adding.length === 0);
    expect(tookMs).toBeGreaterThan(8000);
    expect(tookMs).toBeLessThan(11_000);
    await scene.world.run(1000);
    expect(scene.state).toMatchObject({ replicas: target, leader: target[0] });
    expect([scene.valuesOn(scene.controller).length, scene.valuesOn(a), scene.world.image.tombstones.size]).toEqual([
      100,
      [],
      0,
    ]);
  },
);

test('cancelling a reassignment restores the earlier replicas', async () => {
  const scene = await Scene.start();
  const { replicas } = scene.state;
  const spare = scene.world.machines.find((machine) => !replicas.includes(machine.id) && machine !== scene.controller);
  spare?.crash();
  await scene.world.request('reassignPartitions', { ...scene.id, replicas: [...replicas.slice(0, 2), spare?.id ?? 0] });
  expect(scene.state).toMatchObject({ adding: [spare?.id], removing: [replicas[2]] });
  const cancel = () => scene.world.request('reassignPartitions', { ...scene.id, replicas: null });
  expect((await cancel()).ok).toBe(true);
  expect(scene.state).toMatchObject({ replicas, adding: [], removing: [] });
  expect(await cancel()).toMatchObject({ errorCode: ErrorCode.NO_REASSIGNMENT_IN_PROGRESS });
});

test.each(['write', 'sync'] as const)(
  'a failing %s moves leadership, and the replica comes back alone',
  async (call) => {
    const scene = await Scene.start({ config: { 'flush.messages': '1' } });
    const [a, b] = scene.replicas;
    await scene.write('before');
    a.disk.failing[call] = true;
    expect(await scene.write('during')).toBeLessThan(200);
    expect(scene.state).toMatchObject({ leader: b.id, offline: [a.id] });
    a.disk.failing[call] = false;
    await scene.untilHealthy();
    expect(scene.valuesOn(a)).toEqual(scene.valuesOn(b));
  },
);

test('damage in what a leader has just written is not copied, and is repaired from a follower', async () => {
  const scene = await Scene.start();
  const [a, , c] = scene.replicas;
  c.crash();
  await scene.write('precious');
  a.disk.corrupt(segmentPaths(a, 'orders-0')[0], 70);
  c.start();
  await scene.untilHealthy();
  expect([scene.valuesOn(a), scene.valuesOn(c)]).toEqual([['precious'], ['precious']]);
  expect(scene.state.leaderEpoch).toBe(0);
});

test('a follower that returns far behind holds up no write', async () => {
  const config = { 'leader.replication.throttled.replicas': '*' };
  const scene = await Scene.start({ config, settings: { 'leader.replication.throttled.rate': '10000' } });
  const c = scene.replicas[2];
  for (let count = 0; count < 30; count++) await scene.write('x'.repeat(100_000));
  c.wipe();
  await scene.write('without c');
  c.start();
  await scene.world.run(1500);
  expect(await scene.write('unhindered')).toBeLessThan(20);
});

test('a follower catches up over a link that carries 1 MB a second', async () => {
  const scene = await Scene.start({ settings: { 'replica.fetch.max.bytes': '10000000' } });
  const c = scene.replicas[2];
  c.crash();
  for (let count = 0; count < 60; count++) await scene.write('x'.repeat(100_000));
  scene.world.network.bytesPerMs = 1000;
  c.start();
  expect(await scene.untilHealthy()).toBeLessThan(8000);
});

test.each([
  ['in the middle, by little', 1, 15, 0x01],
  ['in the middle, by much', 1, 13, 0xff],
  ['at the end', 2, 13, 0xff],
])('an epoch that damage has raised wins no election: %s', async (_, batch, byte, value) => {
  const scene = await Scene.start();
  const [a, b, c] = scene.replicas;
  c.crash();
  for (const each of ['a', 'b', 'c']) await scene.write(each);
  for (const machine of [a, b]) machine.crash();
  a.disk.open(segmentPaths(a, 'orders-0')[0]).write(Buffer.of(value), batch * 69 + byte);
  await scene.world.startAll();
  await scene.write('d');
  for (const machine of [a, b, c]) expect(scene.valuesOn(machine)).toEqual(['a', 'b', 'c', 'd']);
});

test('a follower that retention has emptied keeps its place when it is sent damage', async () => {
  const scene = await Scene.start({
    config: { 'retention.ms': '1000' },
    settings: { 'log.retention.check.interval.ms': '1000' },
  });
  const [a, b] = scene.replicas;
  await scene.write('expired');
  await scene.world.run(5000);
  expect(scene.replicaOn(b)?.log).toMatchObject({ sizeBytes: 0, endOffset: 1 });
  scene.send('damaged');
  a.disk.open(segmentPaths(a, 'orders-0')[0]).write(Buffer.alloc(70), 0);
  expect(await scene.world.scheduler.run(3000, () => scene.replicaOn(b)?.log.endOffset === 0)).toBe(false);
});
