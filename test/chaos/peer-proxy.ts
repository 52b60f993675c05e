import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';

interface Passage {
  readonly from: number;
  readonly dialer: Socket;
  readonly listener: Socket;
}

/** Stands before one broker's peer port, so that the links between two brokers can be cut or slowed without a firewall. */
export class PeerProxy {
  readonly port: number;
  readonly targetPort: number;
  readonly #passages = new Set<Passage>();
  readonly #cutFrom = new Set<number>();
  readonly #pausesMs = new Map<number, number>();
  #server: Server | undefined;

  constructor(port: number, targetPort: number) {
    this.port = port;
    this.targetPort = targetPort;
  }

  async open(): Promise<void> {
    this.#server = createServer({ noDelay: true }, (dialer) => this.#accept(dialer)).listen(this.port, '127.0.0.1');
    await once(this.#server, 'listening');
  }

  /** As the broker's own port would, it now refuses. */
  close(): void {
    this.#server?.close();
    for (const { dialer, listener } of this.#passages) for (const socket of [dialer, listener]) socket.destroy();
  }

  /** While cut, bytes wait, as they do for TCP to send them again. */
  setCut(from: number, isCut: boolean): void {
    if (this.#cutFrom.has(from) === isCut) return;
    this.#cutFrom[isCut ? 'add' : 'delete'](from);
    for (const passage of this.#passages) if (passage.from === from) this.#route(passage);
  }

  /** After each piece that it passes back to that broker, it pauses. Zero ends that. */
  setPause(from: number, pauseMs: number): void {
    this.#pausesMs.set(from, pauseMs);
  }

  #accept(dialer: Socket): void {
    dialer.on('error', () => {});
    // A handshake begins with the dialer's introduction.
    dialer.once('data', (first) => {
      dialer.pause().unshift(first);
      const from = Number(/"brokerId":(\d+)/.exec(first.toString('latin1'))?.[1]);
      const listener = connect({ host: '127.0.0.1', port: this.targetPort, noDelay: true }).on('error', () => {});
      const passage = { from, dialer, listener };
      this.#passages.add(passage);
      listener.on('data', () => this.#pause(passage));
      for (const socket of [dialer, listener]) socket.once('close', () => this.#route(passage));
      this.#route(passage);
    });
  }

  #pause({ from, listener }: Passage): void {
    const pauseMs = this.#pausesMs.get(from);
    if (!pauseMs) return;
    listener.pause();
    setTimeout(() => this.#cutFrom.has(from) || listener.resume(), pauseMs);
  }

  #route(passage: Passage): void {
    const { from, dialer, listener } = passage;
    for (const socket of [dialer, listener]) socket.unpipe().pause();
    if (this.#cutFrom.has(from)) return;
    if (!dialer.destroyed && !listener.destroyed) dialer.pipe(listener).pipe(dialer);
    else {
      this.#passages.delete(passage);
      for (const socket of [dialer, listener]) socket.destroySoon();
    }
  }
}
