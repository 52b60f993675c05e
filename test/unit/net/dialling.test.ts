import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished } from 'vitest';
import { DialError } from '../../../broker/host/network.ts';
import { listening, record, testNetwork, until } from './loopback.ts';

it('names the far end, and keeps links when their listener closes', async () => {
  const server = await listening({});
  const { dialled, link } = await server.pair();
  server.listener.close();
  const seen = record(link);
  dialled.send([Buffer.from('still here')]);
  await until(() => seen.frames.length === 1);
  expect([dialled.remoteAddress, link.remoteAddress]).toEqual(['127.0.0.1', '127.0.0.1']);
});

it.each(['127.0.0.1', 'localhost'])('says that a dial to a closed port of %s was refused', async (host) => {
  const { network, listener } = await listening({});
  listener.close();
  await expect(network.dial({ host, port: listener.address.port }, 5000)).rejects.toMatchObject({ refused: true });
});

it('does not take silence for a refusal', async () => {
  // The kernel drops connection attempts once the backlog of a listener that never accepts is full.
  const deaf = spawn(process.execPath, [
    '-e',
    `const server = require('net').createServer().listen({ host: '127.0.0.1', port: 0, backlog: 1 }, () => {
      require('fs').writeSync(1, String(server.address().port));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000);
    })`,
  ]);
  onTestFinished(() => void deaf.kill('SIGKILL'));
  const address = { host: '127.0.0.1', port: Number((await once(deaf.stdout, 'data'))[0]) };
  const network = testNetwork({});
  const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => network.dial(address, 200)));
  for (const outcome of outcomes) if (outcome.status === 'fulfilled') outcome.value.abort('done');
  expect(outcomes.at(-1)).toMatchObject({ reason: { refused: false, message: expect.stringMatching(/no answer/) } });
});

it('rejects an impossible port, and an address in use', async () => {
  const { network, listener } = await listening({});
  await expect(network.dial({ host: '127.0.0.1', port: 70_000 }, 100)).rejects.toBeInstanceOf(DialError);
  await expect(network.listen(listener.address, () => {})).rejects.toMatchObject({ code: 'EADDRINUSE' });
});
