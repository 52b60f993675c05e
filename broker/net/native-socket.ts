import { createRequire } from 'node:module';
import type { Logger } from '../host/logger.ts';

/** The addon in native/. Sockets and files are descriptors. A negative result is a negated errno. */
export interface NativeSocket {
  sendFile(socket: number, file: number, position: number, length: number): number;
  /** What the kernel has taken from us and the peer's has not yet confirmed. */
  unacknowledgedBytes(socket: number): number;
  /** While on, the kernel sends only full packets. */
  cork(socket: number, on: 0 | 1): number;
}

export function loadNativeSocket(logger: Logger): NativeSocket | undefined {
  try {
    return createRequire(import.meta.url)('#native-socket');
  } catch (error) {
    logger.warn({ cause: String(error) }, 'sendfile is not available, so large fetches will cost more CPU');
    return undefined;
  }
}
