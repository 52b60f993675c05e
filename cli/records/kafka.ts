// @platformatic/kafka does the connections, TLS, SASL, requests and batches. Its Producer and Consumer are not used:
// they dial only advertised addresses, which a port-forward cannot serve, and stay with a leader that has died.
import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkServerIdentity } from 'node:tls';
import {
  Connection,
  type ConnectionOptions,
  metadataV12,
  protocolErrors,
  protocolErrorsCodesById,
} from '@platformatic/kafka';
import type { BrokerAddress, KafkaRoute } from '../connect/target.ts';
import './codecs.ts';

/** Also how long a frozen broker holds things up. */
export const REQUEST_TIMEOUT_MS = 8000;
const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 500;

export class KafkaError extends Error {
  readonly isRetriable: boolean;
  /** The name of the broker's error code. Undefined if no answer came. */
  readonly code: string | undefined;

  constructor(message: string, isRetriable: boolean, code?: string) {
    super(message);
    this.isRetriable = isRetriable;
    this.code = code;
  }

  static of(errorCode: number, subject: string, detail?: string | null): KafkaError {
    const code = protocolErrorsCodesById[errorCode] ?? `error ${errorCode}`;
    const { message = '', canRetry = false } = protocolErrors[code] ?? {};
    return new KafkaError(`${subject}: ${code}. ${detail || message}`, canRetry, code);
  }
}

/** The brokers of one topic, and who leads each partition. */
export class TopicClient {
  readonly topic: string;
  /** By partition. -1 where there is none. */
  leaders: readonly number[] = [];
  readonly #route: KafkaRoute;
  readonly #security: ConnectionOptions;
  readonly #patienceMs: number;
  readonly #connections = new Map<string, Promise<Connection>>();
  #brokers: readonly BrokerAddress[] = [];
  #topicId: string | undefined;
  #refreshing: Promise<void> | undefined;
  #isClosed = false;

  constructor(topic: string, route: KafkaRoute, security: ConnectionOptions, patienceMs: number) {
    this.topic = topic;
    this.#route = route;
    this.#security = security;
    this.#patienceMs = patienceMs;
  }

  /** Asks all brokers at once, so that one that is frozen costs nothing. */
  refresh(mayCreate = false): Promise<void> {
    const asked = [...this.#route.bootstrap, ...this.#brokers];
    this.#refreshing ??= Promise.any(asked.map((broker) => this.#metadataFrom(broker, mayCreate)))
      .then(
        (metadata) => this.#learn(metadata),
        ({ errors }: { errors: KafkaError[] }) => {
          const definite = errors.find(({ isRetriable }) => !isRetriable) ?? errors.find(({ code }) => code);
          const causes = new Set(errors.map(({ message }) => message));
          throw definite ?? new KafkaError(['No broker answers.', ...causes].join('\n  '), true);
        },
      )
      .finally(() => {
        this.#refreshing = undefined;
      });
    return this.#refreshing;
  }

  /** Repeats the attempt with fresh metadata while its failure may pass, up to the timeout. */
  async persist<Value>(attempt: () => Promise<Value>): Promise<Value> {
    const deadlineMs = performance.now() + this.#patienceMs;
    for (let failures = 0; ; failures++) {
      try {
        if (failures > 0) await this.refresh();
        return await attempt();
      } catch (error) {
        if (!(error instanceof KafkaError && error.isRetriable)) throw error;
        if (performance.now() > deadlineMs)
          throw new Error(`Gave up after ${this.#patienceMs / 1000}s. ${error.message}`);
      }
      await sleep(Math.min(FIRST_BACKOFF_MS * 2 ** failures, MAX_BACKOFF_MS));
    }
  }

  byLeader(partitions: Iterable<number>): Map<number, number[]> {
    const groups = new Map<number, number[]>();
    for (const partition of partitions) {
      const leader = this.leaders[partition] ?? -1;
      const group = groups.get(leader) ?? [];
      group.push(partition);
      groups.set(leader, group);
    }
    return groups;
  }

  askLeader<Response>(partition: number, request: (connection: Connection) => Promise<Response>): Promise<Response> {
    const leader = this.#brokers.find(({ nodeId }) => nodeId === this.leaders[partition]);
    if (leader !== undefined) return this.ask(leader, request);
    return Promise.reject(new KafkaError(`${this.topic}/${partition} has no leader.`, true));
  }

  askAny<Response>(request: (connection: Connection) => Promise<Response>): Promise<Response> {
    return this.ask(this.#brokers[Math.floor(Math.random() * this.#brokers.length)] as BrokerAddress, request);
  }

  /** Resolves to the response even if it holds error codes, since those are for single partitions. */
  async ask<Response>(
    broker: BrokerAddress,
    request: (connection: Connection) => Promise<Response>,
  ): Promise<Response> {
    if (this.#isClosed) throw new KafkaError('The client was closed.', false);
    const key = `${broker.nodeId} ${broker.host} ${broker.port}`;
    const dialled = (await this.#route.dial?.(broker)) ?? broker;
    const opening = this.#connections.get(key) ?? this.#open(broker, dialled);
    this.#connections.set(key, opening);
    let connection: Connection | undefined;
    try {
      connection = await opening;
      return await request(connection);
    } catch (error) {
      const { response } = error as { response?: Response };
      if (connection !== undefined && response !== undefined) return response;
      if (this.#connections.get(key) === opening) this.#connections.delete(key);
      connection?.socket.destroy();
      const name = broker.nodeId === undefined ? `${broker.host}:${broker.port}` : `broker ${broker.nodeId}`;
      throw failureOf(name, error as Error, 'failure' in dialled ? dialled.failure : undefined);
    }
  }

  /** Requests that are under way fail, and are not repeated. */
  close(): void {
    this.#isClosed = true;
    for (const opening of this.#connections.values())
      opening.then(({ socket }) => socket.destroy()).catch(() => undefined);
  }

  async #open({ host }: BrokerAddress, dialled: BrokerAddress): Promise<Connection> {
    const { tls, sasl } = this.#security;
    const connection = new Connection('tidemark', {
      sasl,
      // Through a port-forward, the certificate must still be that of the broker.
      tls: tls && { ...tls, checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate) },
      tlsServerName: isIP(host) === 0 && host,
      requestTimeout: REQUEST_TIMEOUT_MS,
    });
    connection.on('error', () => undefined);
    await connection.connect(dialled.host, dialled.port);
    return connection;
  }

  async #metadataFrom(broker: BrokerAddress, mayCreate: boolean): Promise<metadataV12.MetadataResponse> {
    const metadata = await this.ask(broker, (each) => metadataV12.api.async(each, [this.topic], mayCreate, false));
    const errorCode = metadata.topics[0]?.errorCode ?? 0;
    if (errorCode !== 0) throw KafkaError.of(errorCode, `Topic ${this.topic}`);
    return metadata;
  }

  #learn({ brokers, topics: [topic] }: metadataV12.MetadataResponse): void {
    this.#topicId ??= topic?.topicId;
    if (topic?.topicId !== this.#topicId) throw new Error(`Topic ${this.topic} was deleted and created again.`);
    this.#brokers = brokers;
    const leaders = [...this.leaders];
    for (const { partitionIndex, leaderId } of topic?.partitions ?? []) leaders[partitionIndex] = leaderId;
    this.leaders = leaders;
  }
}

/** A refused certificate or password will be refused again. */
function failureOf(name: string, error: Error, routeFailure: string | undefined): KafkaError {
  const chain: (Error & { code?: string; serverErrorMessage?: string; errors?: Error[] })[] = [];
  for (let link: unknown = error; link instanceof Error; link = link.cause ?? chain.at(-1)?.errors?.[0])
    chain.push(link);
  const { message, serverErrorMessage } = chain.at(-1) ?? { message: error.message };
  const isRefusal = chain.some(({ code = '' }) => /CERT|SSL|TLS|SIGNATURE|AUTHENTICATION|COMPRESSION/.test(code));
  const isSaslRefusal = chain.some((link) => 'apiId' in link);
  const hint = /^Connection closed/.test(message) ? ' (does it want --tls or --user?)' : '';
  return new KafkaError(
    `${name}: ${routeFailure ?? serverErrorMessage ?? message + hint}`,
    !isRefusal && !isSaslRefusal,
  );
}
