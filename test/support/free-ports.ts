import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';

/** Below the ephemeral range, so no outgoing connection takes one of these ports. */
const [FIRST_PORT, END_PORT] = [10_000, 32_000];
const BLOCK_PORTS = 20;

function listening(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server.unref()));
  });
}

async function isFree(port: number): Promise<boolean> {
  const server = await listening(port);
  if (server !== undefined) await new Promise((resolve) => server.close(resolve));
  return server !== undefined;
}

/**
 * The first of `count` free ports in a row. They stay this process's even while a broker is down: it listens on
 * the first port of their block until it ends, and tests that run beside it pass over that block.
 */
export async function freePortRange(count: number): Promise<number> {
  if (count >= BLOCK_PORTS) throw new Error(`at most ${BLOCK_PORTS - 1} ports can be had in a row, not ${count}`);
  for (let attempt = 0; attempt < 100; attempt++) {
    const block = FIRST_PORT + BLOCK_PORTS * randomInt((END_PORT - FIRST_PORT) / BLOCK_PORTS);
    if ((await listening(block)) === undefined) continue;
    const free = await Promise.all(Array.from({ length: count }, (_, index) => isFree(block + 1 + index)));
    if (free.every(Boolean)) return block + 1;
  }
  throw new Error(`found no ${count} free ports in a row`);
}
