import type { Clock } from '../host/clock.ts';
import type { Link } from '../host/network.ts';

interface ChannelHandler<In> {
  onMessage(message: In): void;
  /** The other side closed, or the connection broke. It is not called after `close`. */
  onClose(reason: string): void;
}

/** Typed messages, in order, between two brokers or within one. */
export interface Channel<In, Out> {
  readonly congested: boolean;
  attach(handler: ChannelHandler<In>): void;
  send(message: Out): void;
  /** Nothing more is delivered. With `flush`, what was sent still leaves. */
  close(flush?: 'flush'): void;
}

export function channelOver<In, Out>(link: Link): Channel<In, Out> {
  let open = true;
  return {
    get congested(): boolean {
      return link.congested;
    },
    attach(handler): void {
      link.attach({
        onFrame(frame): void {
          const message = parse(frame);
          if (message === undefined) link.abort('a message is not a JSON object');
          else handler.onMessage(message as In);
        },
        onClose(reason): void {
          if (open) handler.onClose(reason);
        },
      });
    },
    send: (message) => link.send([Buffer.from(JSON.stringify(message))]),
    close(flush): void {
      open = false;
      if (flush) link.end();
      else link.abort('closed');
    },
  };
}

function parse(frame: Buffer): object | undefined {
  try {
    const value: unknown = JSON.parse(frame.toString());
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

class LocalEnd<In, Out> implements Channel<In, Out> {
  readonly congested = false;
  other: LocalEnd<Out, In> | undefined;
  handler: ChannelHandler<In> | undefined;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  attach(handler: ChannelHandler<In>): void {
    this.handler = handler;
  }

  send(message: Out): void {
    const { other } = this;
    this.#clock.soon(() => other?.handler?.onMessage(message));
  }

  close(): void {
    const { other } = this;
    this.handler = undefined;
    this.other = undefined;
    this.#clock.soon(() => {
      const handler = other?.handler;
      if (other !== undefined) other.handler = undefined;
      handler?.onClose('closed');
    });
  }
}

/** The two ends of a channel within one broker, so that the controller treats its own broker like any other. */
export function localChannel<A, B>(clock: Clock): [Channel<A, B>, Channel<B, A>] {
  const first = new LocalEnd<A, B>(clock);
  const second = new LocalEnd<B, A>(clock);
  first.other = second;
  second.other = first;
  return [first, second];
}
