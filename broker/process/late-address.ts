// A container's mapped port is known only once it runs. So its broker can wait to be told that address by a second
// process in the container, over a Unix socket.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ADVERTISE_VARIABLE } from './environment.ts';

/** The value of TIDEMARK_ADVERTISE that makes a broker wait. */
export const LATER = 'later';
const READY = 'ready';

export interface LateAddress {
  readonly address: string;
  confirm(): Promise<void>;
  refuse(cause: string): Promise<void>;
}

function socketPath(): string {
  return join(tmpdir(), 'tidemark-advertise.sock');
}

export async function receiveAddress(onWaiting: () => void): Promise<LateAddress> {
  // A container that is started again keeps its files.
  rmSync(socketPath(), { force: true });
  const server = createServer({ allowHalfOpen: true }).listen(socketPath(), onWaiting);
  const [socket] = (await once(server, 'connection')) as [Socket];
  server.close();
  // A caller that has gone needs no answer.
  socket.on('error', () => {});
  const answer = (line: string): Promise<void> => new Promise((resolve) => socket.end(line, resolve));
  const address = await text(socket.iterator({ destroyOnReturn: false }));
  return { address, confirm: () => answer(READY), refuse: answer };
}

/** Resolves once the broker serves clients. */
export async function sendAddress(address: string): Promise<void> {
  const answer = await text(connect(socketPath()).end(address)).catch(({ code }) => {
    throw new Error(`no broker waits for an address (${code}). Start it with ${ADVERTISE_VARIABLE}=${LATER}.`);
  });
  if (answer !== READY) throw new Error(answer || 'the broker ended before it was ready');
}
