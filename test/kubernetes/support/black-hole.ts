import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

export interface BlackHole {
  readonly port: number;
  /** The connections that are open now stay open, and pass nothing more. New ones work. */
  swallow(): void;
}

/** A TCP proxy on loopback, which can behave like a load balancer whose backend has vanished. */
export async function blackHoleTo(host: string, port: number): Promise<BlackHole> {
  const sockets: Socket[] = [];
  const server = createServer((client) => {
    const upstream = connect(port, host);
    sockets.push(client, upstream);
    for (const socket of [client, upstream]) socket.on('error', () => socket.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    port: (server.address() as AddressInfo).port,
    swallow() {
      for (const socket of sockets) socket.unpipe().pause();
    },
  };
}
