import { type Timer, within } from '../host/clock.ts';
import type { Link } from '../host/network.ts';
import { ProducerIds } from '../transactions/producer-ids.ts';
import { Connection } from './connection.ts';
import type { ApiContext } from './context.ts';
import { FetchSessions } from './fetch/fetch-sessions.ts';
import type { Services } from './handler.ts';
import { HANDLERS } from './handler-table.ts';
import { RefusedFirstBatches } from './refused-first-batches.ts';
import { TurnBudget } from './turn-budget.ts';

export const CLOSE_TIMEOUT_MS = 1000;
const MAX_SWEEP_PERIOD_MS = 10_000;

/** Serves Kafka's protocol on the connections that it is given. */
export class KafkaApi {
  readonly #services: Services;
  readonly #connections = new Set<Connection>();
  readonly #idleSweep: Timer;
  #refusedConnections = 0;
  #closing: Promise<void> | undefined;
  #onAllClosed: (() => void) | undefined;

  constructor(context: ApiContext) {
    const { host, config } = context;
    this.#services = {
      context,
      handlers: new Map(HANDLERS.map((handler) => [handler.api.key, handler])),
      fetchSessions: new FetchSessions(host, config['max.incremental.fetch.session.cache.slots']),
      inlineBudget: new TurnBudget(host.clock),
      producerIds: new ProducerIds(context),
      refusedFirstBatches: new RefusedFirstBatches(host.clock),
    };
    const periodMs = Math.min(MAX_SWEEP_PERIOD_MS, Math.ceil(config['connections.max.idle.ms'] / 4));
    this.#idleSweep = host.clock.every(periodMs, () => this.#sweep());
  }

  serve(link: Link, listenerName: string): void {
    const { config } = this.#services.context;
    if (this.#closing !== undefined) {
      link.abort('the broker is stopping');
    } else if (this.#connections.size >= config['max.connections']) {
      this.#refusedConnections++;
      link.abort('max.connections is reached');
    } else {
      const connection = new Connection(this.#services, link, listenerName, this.#forget);
      this.#connections.add(connection);
      link.maxFrameBytes = config['socket.request.max.bytes'];
      link.attach(connection);
    }
  }

  /** Takes no more requests, lets the answers that are owed leave for a bounded time, and then ends all links. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#idleSweep.cancel();
    this.#services.producerIds.close();
    if (this.#connections.size === 0) return;
    const allClosed = new Promise<void>((resolve) => {
      this.#onAllClosed = resolve;
    });
    for (const connection of this.#connections) connection.end();
    await within(this.#services.context.host.clock, CLOSE_TIMEOUT_MS, allClosed, () => {
      for (const connection of this.#connections) connection.abort('the broker is stopping');
    });
  }

  readonly #forget = (connection: Connection): void => {
    this.#connections.delete(connection);
    if (this.#connections.size === 0) this.#onAllClosed?.();
  };

  #sweep(): void {
    const { host, config } = this.#services.context;
    const idleSinceMs = host.clock.nowMs() - config['connections.max.idle.ms'];
    for (const connection of this.#connections) {
      if (connection.activeAtMs <= idleSinceMs) connection.abort('idle for connections.max.idle.ms');
    }
    // Reported here, so that a flood of connections is no flood of messages.
    if (this.#refusedConnections === 0) return;
    const fields = { refused: this.#refusedConnections, limit: config['max.connections'] };
    host.logger.warn(fields, 'refused client connections past max.connections');
    this.#refusedConnections = 0;
  }
}
