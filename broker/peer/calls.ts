// Calls between brokers: a question in JSON, and its answer, matched by an id that is unique on their link.
//
// Why it is safe: a call names one incarnation of a broker, and the dialer refuses any other, so a broker that has
// restarted never gets a question that was meant for its earlier run. A question is sent once, and is never repeated
// here, so it is acted on at most once. A call without an answer may still have been acted on, even later, and even
// after a newer call that went over a new link. So a caller that tries again needs a question that can be repeated, and
// whoever answers must check its own state, since the caller's metadata may be old. A link uses no id twice, so no late
// answer is taken for another's. Callers find an incarnation in the metadata, where it appears only once all of its
// parts have started. So "unknown call" means an earlier release, provided that a part serves its calls from its start.

import { type Clock, within } from '../host/clock.ts';
import type { Address, Link } from '../host/network.ts';
import type { Scheduler } from '../host/scheduler.ts';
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

type CallRequest = { readonly id: number; readonly name: string; readonly question: unknown };
type CallResponse = { readonly id: number; readonly result: CallResult<unknown> };

/** Questions between brokers. They need no controller, and a link is dialled only once there is something to ask. */
export class PeerCalls {
  readonly #clock: Clock;
  readonly #scheduler: Scheduler;
  readonly #servers = new Map<string, (question: never) => unknown>();
  /** By broker id. Only the last takes new questions. */
  readonly #outgoing = new Map<number, readonly OutgoingCalls[]>();
  readonly #accepted = new Set<Channel<CallRequest, CallResponse>>();
  #open: { peers: Peers; self: PeerIdentity } | undefined;
  #lastId = 0;

  constructor(clock: Clock, scheduler: Scheduler) {
    this.#scheduler = scheduler;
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
    const waiting = this.#outgoing.get(callee.id)?.reduce((sum, link) => sum + link.waiting, 0) ?? 0;
    if (waiting >= MAX_PENDING_PER_PEER) return Promise.resolve(unanswered('too many calls are waiting'));
    const outgoing =
      callee.incarnation === this.#open.self.incarnation ? undefined : this.#outgoingTo(callee, this.#open.peers);
    const request = { id: ++this.#lastId, name: call.name, question };
    const result = outgoing?.ask(request) ?? this.#answer(call.name, question);
    return within(this.#clock, timeoutMs, result as Promise<CallResult<Answer>>, () => {
      outgoing?.giveUp(request);
      return unanswered(`no answer came within ${timeoutMs}ms`);
    });
  }

  open(peers: Peers, self: PeerIdentity): void {
    this.#open = { peers, self };
  }

  accept(link: Link): void {
    const channel = channelOver<CallRequest, CallResponse>(link, this.#scheduler);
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
    for (const outgoing of [...this.#outgoing.values()].flat()) outgoing.close('this broker is stopping');
    for (const channel of this.#accepted) channel.close('flush');
  }

  async #answer(name: string, question: unknown): Promise<CallResult<unknown>> {
    const server = this.#servers.get(name);
    if (server === undefined) return unanswered(`${UNKNOWN_CALL} ${name}`);
    return { answered: true, answer: await server(question as never) };
  }

  #outgoingTo(callee: Callee, peers: Peers): OutgoingCalls {
    const known = this.#outgoing.get(callee.id) ?? [];
    const last = known.at(-1);
    if (last?.takesQuestions && last.incarnation === callee.incarnation) return last;
    for (const link of known) if (link.incarnation !== callee.incarnation) link.close('the broker has restarted');
    const outgoing = new OutgoingCalls(callee, peers, this.#scheduler);
    this.#outgoing.set(callee.id, [...known.filter((link) => link.waiting > 0), outgoing]);
    return outgoing;
  }
}

/** The link to one run of one broker, and the questions that wait on it. */
class OutgoingCalls {
  readonly incarnation: string;
  takesQuestions = true;
  readonly #pending = new Map<number, { request: CallRequest; settle: (result: CallResult<unknown>) => void }>();
  readonly #cancelDial: () => void;
  #channel: Channel<CallResponse, CallRequest> | undefined;

  constructor({ id, incarnation, peerAddress }: Callee, peers: Peers, scheduler: Scheduler) {
    this.incarnation = incarnation;
    this.#cancelDial = peers.dial({ brokerId: id, incarnation, peerAddress }, 'call', {
      onOpen: (link) => this.#onOpen(channelOver(link, scheduler)),
      onFailed: (reason) => this.close(reason),
    });
  }

  get waiting(): number {
    return this.#pending.size;
  }

  ask(request: CallRequest): Promise<CallResult<unknown>> {
    return new Promise((settle) => {
      this.#pending.set(request.id, { request, settle });
      this.#channel?.send(request);
    });
  }

  /**
   * The link may be dead without having closed, so later questions get a new one. Or only this answer is slow, so those
   * that wait here keep their own time.
   */
  giveUp({ id }: CallRequest): void {
    this.takesQuestions = false;
    this.#forget(id);
  }

  close(reason: string): void {
    this.takesQuestions = false;
    this.#cancelDial();
    this.#channel?.close();
    this.#channel = undefined;
    for (const { settle } of this.#pending.values()) settle(unanswered(reason));
    this.#pending.clear();
  }

  #forget(id: number): void {
    this.#pending.delete(id);
    if (!this.takesQuestions && this.waiting === 0) this.close('nothing waits on the link');
  }

  #onOpen(channel: Channel<CallResponse, CallRequest>): void {
    this.#channel = channel;
    channel.attach({
      onMessage: ({ id, result }) => {
        this.#pending.get(id)?.settle(result);
        this.#forget(id);
      },
      onClose: (reason) => this.close(reason),
    });
    for (const { request } of this.#pending.values()) channel.send(request);
  }
}

/** Asking again will not help until the other broker is upgraded. */
export function isUnknownCall(result: CallResult<unknown>): boolean {
  return !result.answered && result.reason.startsWith(UNKNOWN_CALL);
}

function unanswered(reason: string): CallResult<never> {
  return { answered: false, reason };
}
