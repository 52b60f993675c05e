import type { ReplicaReport } from '../controller-api/session-messages.ts';
import type { Clock } from '../host/clock.ts';

type ItemOf<Type extends ReplicaReport['type']> = Extract<ReplicaReport, { type: Type }>['items'][number];

/** Gathers what replicas tell the controller in one turn of the loop into few messages, in order. */
export class Outbox {
  readonly #clock: Clock;
  readonly #send: (report: ReplicaReport) => void;
  #reports = new Map<ReplicaReport['type'], unknown[]>();

  constructor(clock: Clock, send: (report: ReplicaReport) => void) {
    this.#clock = clock;
    this.#send = send;
  }

  add<Type extends ReplicaReport['type']>(type: Type, item: ItemOf<Type>): void {
    if (this.#reports.size === 0) this.#clock.soon(() => this.#flush());
    const items = this.#reports.get(type) ?? [];
    this.#reports.set(type, items);
    items.push(item);
  }

  #flush(): void {
    const reports = this.#reports;
    this.#reports = new Map();
    for (const [type, items] of reports) this.#send({ type, items } as ReplicaReport);
  }
}
