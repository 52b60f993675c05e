import { expect, test } from 'vitest';
import type { Host } from '../../../broker/host/host.ts';
import { PeerCalls } from '../../../broker/peer/calls.ts';
import { Peers } from '../../../broker/peer/peers.ts';
import { resourcesOf } from '../../world/resources.ts';
import { SimulatedProcess } from '../../world/scheduler.ts';
import { World } from '../../world/world.ts';
import { quiet } from '../formats/contents.ts';

const ECHO = { name: 'echo' };

/** Two brokers' calls. The second answers a number after that many milliseconds. */
async function connected() {
  const world = new World({ seed: 1, brokers: 0 });
  const [asker, callee] = ['asker', 'callee'].map((name, id) => {
    const clock = new SimulatedProcess(world.scheduler, name);
    const network = world.network.of(clock);
    const host = { clock, random: world.dice, network, logger: quiet, ...resourcesOf(clock) } as Host;
    const identity = { brokerId: id, incarnation: name };
    const peers = new Peers(host, identity, ['the secret of the simulated cluster'], 3000);
    const calls = new PeerCalls(clock, host.scheduler);
    calls.open(peers, identity);
    calls.serve(ECHO, (delayMs: number) => new Promise((answer) => clock.after(delayMs, () => answer(delayMs))));
    return { id, incarnation: name, peerAddress: { host: name, port: 9091 }, peers, calls };
  });
  const links = [];
  await world.resultOf(
    callee.peers.listen(callee.peerAddress, (link) => {
      links.push(link);
      callee.calls.accept(link);
    }),
  );
  const ask = (delayMs: number, timeoutMs: number) => asker.calls.ask(callee, ECHO, delayMs, timeoutMs);
  return { world, asker, links, ask };
}

test('a question that times out costs no other its answer', async () => {
  const { world, ask } = await connected();
  const patient = ask(5000, 30_000);
  for (let round = 0; round < 2; round++) expect(await world.resultOf(ask(1500, 1000))).toHaveProperty('reason');
  expect(await world.resultOf(patient)).toEqual({ answered: true, answer: 5000 });
});

test('questions share a link until one times out, since it may be dead', async () => {
  const { world, links, ask } = await connected();
  for (const delayMs of [1, 2]) await world.resultOf(ask(delayMs, 1000));
  expect(links).toHaveLength(1);
  links[0].pause();
  void ask(3, 30_000);
  expect(await world.resultOf(ask(4, 1000))).toHaveProperty('reason');
  expect(await world.resultOf(ask(5, 1000))).toEqual({ answered: true, answer: 5 });
});

test('a broker that stops ends the questions on all its links', async () => {
  const { world, asker, ask } = await connected();
  const earlier = ask(5000, 30_000);
  await world.resultOf(ask(1500, 1000));
  const later = ask(5000, 30_000);
  asker.calls.close();
  expect(await Promise.all([earlier, later])).toEqual(
    Array(2).fill({ answered: false, reason: 'this broker is stopping' }),
  );
});
