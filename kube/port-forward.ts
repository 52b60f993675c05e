import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { Writable } from 'node:stream';
import { type KubeConfig, PortForward } from '@kubernetes/client-node';
import type { ObjectName } from './objects.ts';

const HOST = '127.0.0.1';

export interface Forward {
  readonly host: string;
  readonly port: number;
  /** For a port that speaks plain HTTP. */
  readonly url: string;
  /** Why the latest connection did not reach the Pod. */
  failure: string | undefined;
  /** Takes no more connections. */
  close(): void;
}

/** Listens on a free local port. Each connection gets a stream of its own through the API server, so it outlives a Pod. */
export async function forwardPort(config: KubeConfig, pod: ObjectName, port: number): Promise<Forward> {
  const server = createServer({ noDelay: true }, (socket) => void carry(socket)).listen(0, HOST);
  await once(server, 'listening');
  const local = (server.address() as AddressInfo).port;
  const url = `http://${HOST}:${local}`;
  const forward: Forward = { host: HOST, port: local, url, failure: undefined, close: () => void server.close() };

  async function carry(socket: Socket): Promise<void> {
    const fail = (cause: string): void => {
      forward.failure = explain(cause, port);
      socket.destroy();
    };
    const errors = new Writable({
      write(chunk: Buffer, _, done): void {
        if (chunk.length > 0) fail(chunk.toString());
        done();
      },
    });
    socket.on('error', () => socket.destroy());
    forward.failure = undefined;
    try {
      const stream = await new PortForward(config).portForward(pod.namespace, pod.name, [port], socket, errors, socket);
      if (typeof stream === 'function') return;
      stream.addEventListener('close', () => socket.destroySoon());
      if (socket.destroyed) stream.close();
      else socket.once('close', () => stream.close());
    } catch (error) {
      fail((error as Error).message);
    }
  }
  return forward;
}

function explain(cause: string, port: number): string {
  if (cause.endsWith('response: 403'))
    return 'you may not port-forward to it: that needs get and create on pods/portforward';
  if (cause.endsWith('response: 404')) return 'the Pod does not exist or does not run';
  return cause.includes('connection refused') ? `nothing listens on port ${port}` : `the port-forward failed: ${cause}`;
}
