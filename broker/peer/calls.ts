import { type Clock, within } from '../host/clock.ts';
import type { Address, Link } from '../host/network.ts';
import { type Channel, channelOver } from './channel.ts';
import type { PeerIdentity } from './handshake.ts';
import type { Peers } from './peers.ts';

const MAX_PENDING_PER_PEER = 10_000;
/** Every release begins that answer with these words. */
const UNKNOWN_CALL = 'its release does not know the call';

/** Names a question that one broker can ask another. Both it and its answer travel as JSON. */
export interface PeerCall<Question, Answer> {
  readonly name: string;
  /** Never set: it only carries the types. */
  readonly signature?: (question: Question) => Answer;
}

/** A broker as the metadata has it. */
export interface Callee {
  readonly id: number;
  readonly incarnation: string;
  readonly peerAddress: Address;
}

/** Without an answer it is unknown whether the question was acted on. */
export type CallResult<Answer> =
  { readonly answered: true; readonly answer: Answer } | { readonly answered: false; readonly reason: string };

type Asked = { readonly id: number; readonly name: string; readonly question: unknown };
type Answered = { readonly id: number; readonly result: CallResult<unknown> };

/** Questions between brokers. They need no controller, and a link is dialled only once there is something to ask. */
export class PeerCalls {
  readonly #clock: Clock;
  readonly #servers = new Map<string, (question: never) => unknown>();
  readonly #lines = new Map<number, Line>();
  readonly #accepted = new Set<Channel<Asked, Answered>>();
  #open: { peers: Peers; self: PeerIdentity } | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `answer` must not throw or reject. */
  serve<Question, Answer>(
    call: PeerCall<Question, Answer>,
    answer: (question: Question) => Answer | Promise<Answer>,
  ): void {
    this.#servers.set(call.name, answer);
  }

  /** Never rejects. A broker may ask itself. */
  ask<Question, Answer>(
    callee: Callee,
    call: PeerCall<Question, Answer>,
    question: Question,
    timeoutMs: number,
  ): Promise<CallResult<Answer>> {
    if (this.#open === undefined) return Promise.resolve(unanswered('this broker is not running'));
    const line =
      callee.incarnation === this.#open.self.incarnation ? undefined : this.#lineTo(callee, this.#open.peers);
    const result = line?.ask(call.name, question) ?? this.#answer(call.name, question);
    return within(this.#clock, timeoutMs, result as Promise<CallResult<Answer>>, () => {
      const reason = `no answer came within ${timeoutMs} ms`;
      // The link may be dead without having closed.
      line?.close(reason);
      return unanswered(reason);
    });
  }

  open(peers: Peers, self: PeerIdentity): void {
    this.#open = { peers, self };
  }

  accept(link: Link): void {
    const channel = channelOver<Asked, Answered>(link);
    this.#accepted.add(channel);
    channel.attach({
      onMessage: async ({ id, name, question }) => {
        const result = channel.congested
          ? unanswered('too many answers are unread')
          : await this.#answer(name, question);
        channel.send({ id, result });
      },
      onClose: () => this.#accepted.delete(channel),
    });
  }

  close(): void {
    this.#open = undefined;
    for (const line of this.#lines.values()) line.close('this broker is stopping');
    for (const channel of this.#accepted) channel.close('flush');
  }

  async #answer(name: string, question: unknown): Promise<CallResult<unknown>> {
    const server = this.#servers.get(name);
    if (server === undefined) return unanswered(`${UNKNOWN_CALL} ${name}`);
    return { answered: true, answer: await server(question as never) };
  }

  #lineTo(callee: Callee, peers: Peers): Line {
    const known = this.#lines.get(callee.id);
    if (known?.isOpen && known.incarnation === callee.incarnation) return known;
    known?.close('the broker has restarted');
    const line = new Line(callee, peers);
    this.#lines.set(callee.id, line);
    return line;
  }
}

/** The link to one run of one broker, and the questions that wait on it. */
class Line {
  readonly incarnation: string;
  isOpen = true;
  readonly #pending = new Map<number, { asked: Asked; settle: (result: CallResult<unknown>) => void }>();
  readonly #cancelDial: () => void;
  #channel: Channel<Answered, Asked> | undefined;
  #lastId = 0;

  constructor({ id, incarnation, peerAddress }: Callee, peers: Peers) {
    this.incarnation = incarnation;
    this.#cancelDial = peers.dial({ brokerId: id, incarnation, peerAddress }, 'call', {
      onOpen: (link) => this.#onOpen(channelOver(link)),
      onFailed: (reason) => this.close(reason),
    });
  }

  ask(name: string, question: unknown): Promise<CallResult<unknown>> {
    if (this.#pending.size >= MAX_PENDING_PER_PEER) return Promise.resolve(unanswered('too many calls are waiting'));
    return new Promise((settle) => {
      const asked = { id: ++this.#lastId, name, question };
      this.#pending.set(asked.id, { asked, settle });
      this.#channel?.send(asked);
    });
  }

  close(reason: string): void {
    this.isOpen = false;
    this.#cancelDial();
    this.#channel?.close();
    this.#channel = undefined;
    for (const { settle } of this.#pending.values()) settle(unanswered(reason));
    this.#pending.clear();
  }

  #onOpen(channel: Channel<Answered, Asked>): void {
    this.#channel = channel;
    channel.attach({
      onMessage: ({ id, result }) => {
        this.#pending.get(id)?.settle(result);
        this.#pending.delete(id);
      },
      onClose: (reason) => this.close(reason),
    });
    for (const { asked } of this.#pending.values()) channel.send(asked);
  }
}

/** Asking again will not help until the other broker is upgraded. */
export function isUnknownCall(result: CallResult<unknown>): boolean {
  return !result.answered && result.reason.startsWith(UNKNOWN_CALL);
}

function unanswered(reason: string): CallResult<never> {
  return { answered: false, reason };
}
