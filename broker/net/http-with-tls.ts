import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { type AcceptedTls, TlsAcceptor } from './tls-sockets.ts';

/** Makes an HTTP server take HTTPS too, on the same port. Call it before the server listens. */
export function acceptTlsToo(server: Server, tls: AcceptedTls): TlsAcceptor {
  const listeners = server.listeners('connection');
  const serve = (socket: Socket): void => {
    for (const listener of listeners) listener.call(server, socket);
    socket.resume();
  };
  const acceptor = new TlsAcceptor(tls, { onSecure: serve, onPlain: serve });
  server.removeAllListeners('connection').on('connection', (socket) => acceptor.accept(socket));
  return acceptor;
}
