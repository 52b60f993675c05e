// Forwarding to the controller. Any broker takes a client's request to change the metadata, checks its ACLs, and sends
// it on over its session. As in Kafka, it sends it again on each new session, until it is answered or times out.
//
// Why it is safe: the controller decides a request against the metadata that it is about to extend, never against this
// broker's copy, and answers only once that commit is confirmed. A deposed controller's commit conflicts, so it reports
// no change that was not made. The commit travels ahead of the answer on the same session, so this broker's metadata
// already shows the change when its client hears of it. A request may be applied twice, if the first answer was lost,
// and may be applied after it has timed out. So requests state a result, such as "12 partitions", rather than a step. A
// repeat finds it reached and changes nothing, or is refused as in TOPIC_ALREADY_EXISTS, unless someone else has
// changed the same thing in between, which it then overwrites as a client's own retry would. A repeated reservation of
// producer ids wastes a block, and gives no id twice. An answer that needs no commit, such as a refusal, can come from
// a controller that has not yet noticed that it is deposed.
//
// The controller does not take requests in their order. So one that times out is withdrawn before its client hears of
// that, and is then never applied after a request that this broker sends later.
import type { ControllerClient, ItemOf, RequestName, RequestOptions, ResultOf } from '../controller-api/requests.ts';
import type { ControllerResponse, ForwardedRequest } from '../controller-api/session-messages.ts';
import type { Clock } from '../host/clock.ts';
import { ErrorCode, refuse } from '../protocol/error-codes.ts';

/** Throttled requests wait here too, and must leave room for the others. */
const MAX_PENDING = 10_000;

interface Pending {
  readonly request: ForwardedRequest;
  settle(response: ControllerResponse): void;
}

/** What it sends is lost while no controller listens. */
export interface RequestChannel {
  send(request: ForwardedRequest): void;
  withdraw(id: number): void;
  storeRefusal(): string | undefined;
}

/** The requests that wait for the controller's answer. */
export class ForwardedRequests implements ControllerClient {
  readonly #clock: Clock;
  readonly #channel: RequestChannel;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;

  constructor(clock: Clock, channel: RequestChannel) {
    this.#clock = clock;
    this.#channel = channel;
  }

  request<Name extends RequestName>(
    name: Name,
    items: readonly ItemOf<Name>[],
    { timeoutMs, validateOnly = false, requester, onThrottled }: RequestOptions,
  ): Promise<ResultOf<Name>[]> {
    if (this.#pending.size >= MAX_PENDING) {
      const busy = refuse(ErrorCode.THROTTLING_QUOTA_EXCEEDED, 'Too many requests are waiting for the controller.');
      return Promise.resolve(items.map(() => busy));
    }
    return new Promise((resolve) => {
      const request = { id: ++this.#lastId, name, items, validateOnly, requester };
      const timer = this.#clock.after(timeoutMs, () => this.#giveUp(request, `within ${timeoutMs}ms`));
      const settle = ({ outcomes, throttleMs }: ControllerResponse): void => {
        timer.cancel();
        this.#pending.delete(request.id);
        if (throttleMs) onThrottled?.(throttleMs);
        resolve(outcomes as ResultOf<Name>[]);
      };
      this.#pending.set(request.id, { request, settle });
      this.#channel.send(request);
    });
  }

  settle(response: ControllerResponse): void {
    this.#pending.get(response.id)?.settle(response);
  }

  sendAgain(): void {
    for (const { request } of this.#pending.values()) this.#channel.send(request);
  }

  close(): void {
    for (const { request } of this.#pending.values()) this.#giveUp(request, 'before this broker stopped');
  }

  #giveUp({ id, items }: ForwardedRequest, when: string): void {
    this.#channel.withdraw(id);
    const refusal = this.#channel.storeRefusal();
    const why = refusal === undefined ? '' : ` The metadata store refuses its calls: ${refusal}`;
    const timedOut = refuse(ErrorCode.REQUEST_TIMED_OUT, `The controller did not answer ${when}.${why}`);
    this.settle({ id, outcomes: items.map(() => timedOut) });
  }
}
