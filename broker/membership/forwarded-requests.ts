import type { ControllerClient, ItemOf, RequestName, RequestOptions, ResultOf } from '../controller-api/requests.ts';
import type { ForwardedRequest } from '../controller-api/session-messages.ts';
import type { Clock } from '../host/clock.ts';
import { ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';

const MAX_PENDING = 1000;

interface Pending {
  readonly request: ForwardedRequest;
  settle(outcomes: readonly OrRefusal<unknown>[]): void;
}

/** Requests to the controller. As in Kafka, each is sent again to a new one until it is answered or times out. */
export class ForwardedRequests implements ControllerClient {
  readonly #clock: Clock;
  readonly #send: (request: ForwardedRequest) => void;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;

  constructor(clock: Clock, send: (request: ForwardedRequest) => void) {
    this.#clock = clock;
    this.#send = send;
  }

  request<Name extends RequestName>(
    name: Name,
    items: readonly ItemOf<Name>[],
    { timeoutMs, validateOnly = false }: RequestOptions,
  ): Promise<ResultOf<Name>[]> {
    if (this.#pending.size >= MAX_PENDING) {
      const busy = refuse(ErrorCode.THROTTLING_QUOTA_EXCEEDED, 'Too many requests are waiting for the controller.');
      return Promise.resolve(items.map(() => busy));
    }
    return new Promise((resolve) => {
      const request = { id: ++this.#lastId, name, items, validateOnly };
      const timer = this.#clock.after(timeoutMs, () => this.#giveUp(request, `within ${timeoutMs} ms`));
      const settle = (outcomes: readonly OrRefusal<unknown>[]): void => {
        timer.cancel();
        this.#pending.delete(request.id);
        resolve(outcomes as ResultOf<Name>[]);
      };
      this.#pending.set(request.id, { request, settle });
      this.#send(request);
    });
  }

  settle(id: number, outcomes: readonly OrRefusal<unknown>[]): void {
    this.#pending.get(id)?.settle(outcomes);
  }

  sendAgain(): void {
    for (const { request } of this.#pending.values()) this.#send(request);
  }

  close(): void {
    for (const { request } of this.#pending.values()) this.#giveUp(request, 'before this broker stopped');
  }

  #giveUp({ id, items }: ForwardedRequest, when: string): void {
    const timedOut = refuse(ErrorCode.REQUEST_TIMED_OUT, `The controller did not answer ${when}.`);
    this.settle(
      id,
      items.map(() => timedOut),
    );
  }
}
