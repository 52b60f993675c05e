// The only uses of Node's private socket handle. Each answers undefined where the handle is not as expected.
import { type OnReadOpts, Socket, type SocketConstructorOpts } from 'node:net';

interface WithHandle {
  _handle?: { fd?: unknown; useUserBuffer?: unknown } | null;
}

/** Servers ignore `onread`, so this moves a connection that was accepted paused to a socket that has it. */
export function reopenWithOnread(accepted: Socket, onread: OnReadOpts): Socket | undefined {
  const owner = accepted as WithHandle;
  const handle = owner._handle;
  if (typeof handle?.useUserBuffer !== 'function') return undefined;
  owner._handle = null;
  accepted.destroy();
  return new Socket({ handle, onread, allowHalfOpen: true } as SocketConstructorOpts);
}

/** A TLS server's sockets cannot be given `onread` either. This sets what the constructor would have set. */
export function adoptOnread(socket: Socket, onread: OnReadOpts): Socket | undefined {
  const handle = (socket as WithHandle)._handle;
  const [buffer, next, callback] = ['kBuffer', 'kBufferGen', 'kBufferCb'].map((name) =>
    Object.getOwnPropertySymbols(socket).find(({ description }) => description === name),
  );
  if (typeof handle?.useUserBuffer !== 'function' || typeof onread.buffer !== 'function') return undefined;
  if (!buffer || !next || !callback || socket.readableLength > 0) return undefined;
  const first = onread.buffer();
  Object.assign(socket, { [buffer]: first, [next]: onread.buffer, [callback]: onread.callback });
  handle.useUserBuffer(first);
  return socket;
}

/** The descriptor to which plain bytes may be written. An encrypted socket has none. */
export function descriptorOf(socket: Socket): number | undefined {
  const descriptor = (socket as WithHandle)._handle?.fd;
  return typeof descriptor === 'number' && descriptor >= 0 && !('encrypted' in socket) ? descriptor : undefined;
}
