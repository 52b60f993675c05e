import type { Timer } from '../host/clock.ts';
import type { Job, Work } from '../host/scheduler.ts';
import type { BasicContext } from '../lifecycle/part.ts';
import type { Limit } from '../limits/limits.ts';
import type { Api, RequestOf, ResponseOf } from '../protocol/codec/schema.ts';
import type { Identity } from '../security/identity.ts';
import type { Rights } from '../security/rights.ts';
import type { ConnectionQuotas } from './connections/connection-quotas.ts';
import type { ConsumerLoads } from './fetch/consumer-loads.ts';

/** One request on its way through its handler. `Needs` is what the handler uses of the broker, beyond the basics. */
export interface Call<Needs = unknown> {
  readonly context: BasicContext & Needs;
  readonly listenerName: string;
  readonly version: number;
  readonly clientId: string | null;
  readonly clientAddress: string;
  /** A later connection has a greater one. */
  readonly connectionNumber: number;
  readonly requestBytes: number;
  readonly identity: Identity;
  readonly rights: Rights;
  readonly quotas: ConnectionQuotas;
  /** What the connection's fetches have asked the disk for. */
  readonly loads: ConsumerLoads;
  /** A handler that waits sets this. It is called when the broker is stopping, or the client is gone. */
  onInterrupt: ((cause: 'stopping' | 'disconnected') => void) | undefined;
  /**
   * Keeps a pipelined handler's successors on the connection from starting until the work has settled. Until then,
   * what `keepable` gives of the request's buffers stays valid too.
   */
  holdLaterRequests(work: Promise<unknown>): void;
  /**
   * Runs work that grows with the request or the cluster in slices, at this client's turn. See `Scheduler.run`.
   * If the client disconnects, the job ends at a pause and rejects with `ClientGone`, unless the handler says not.
   * A long job waits for one of its API's few places, so it must never wait for another request.
   */
  run<Result>(job: Job<Result>): Result | Promise<Result>;
  /** Runs a short action at this client's turn, after the input that is waiting. */
  later(action: () => void): Timer;
  /** For a request that holds much while it waits between its jobs: it keeps its place until it is answered. */
  keepPlace(): void;
  /** For a request that runs alone and now waits at the cost of another account: it stops counting as `decoded`. */
  stopCounting(): void;
}

/** In place of a response: closes the connection, once the responses to earlier requests have left. */
export class Hangup {
  readonly reason: string;
  readonly limit: Limit | undefined;

  constructor(reason: string, limit?: Limit) {
    this.reason = reason;
    this.limit = limit;
  }
}

/** Null sends nothing. */
export type Reply<Of extends Api> = ResponseOf<Of> | Hangup | null;

export type AccessVerdict<Of extends Api> =
  | { readonly kind: 'allowed' }
  /** The handler does not run. */
  | { readonly kind: 'refused'; readonly reply: Reply<Of> | Promise<Reply<Of>> }
  /** The handler sees only `request`. `complete` adds the refusals to its response, or takes out what is hidden. */
  | {
      readonly kind: 'narrowed';
      readonly request: RequestOf<Of>;
      complete(response: ResponseOf<Of>): ResponseOf<Of> | Promise<ResponseOf<Of>>;
    };

/**
 * What a client needs to be allowed for one API. The rules are in access/. A rule may pause over a request with
 * buffers only if that has more than MAX_ELEMENTS_AT_ONCE elements, since only then its frame was copied.
 */
export type AccessRule<Of extends Api> = (
  request: RequestOf<Of>,
  call: Call,
) => AccessVerdict<Of> | Promise<AccessVerdict<Of>>;

export interface Handler<Of extends Api = Api, Needs = unknown> {
  readonly api: Of;
  /** Never set: it makes the compiler check that the part which lists the handler has what it needs. */
  readonly needs?: (context: Needs) => void;
  /**
   * The request may start while earlier pipelined ones on its connection still wait for their answers.
   * Any other request runs alone, so that it sees the effects of all before it.
   */
  readonly pipelined?: boolean;
  /** Its jobs go on when the client disconnects, because they write records or hold files open. */
  readonly outlivesClient?: boolean;
  /** Runs first, unless the client may do everything. */
  access(request: RequestOf<Of>, call: Call): AccessVerdict<Of> | Promise<AccessVerdict<Of>>;
  /** Buffers in the request are valid only until this returns. */
  handle(request: RequestOf<Of>, call: Call<Needs>): Reply<Of> | Promise<Reply<Of>>;
}

/** A part that answers Kafka requests. */
export interface ServesKafka<Context> {
  readonly handlers?: readonly Handler<Api, Context>[];
}

/** What the parts serve, in the order of the APIs' keys. */
export function apisOf(parts: readonly ServesKafka<never>[]): Api[] {
  return parts.flatMap(({ handlers = [] }) => handlers.map(({ api }) => api)).sort((a, b) => a.key - b.key);
}

/** A handler, with the context of the part that declares it. */
export interface BoundHandler {
  readonly handler: Handler;
  readonly context: BasicContext;
  readonly work: Work;
}

/** Makes a handler or an access rule of a job. */
export function sliced<Request, Result, Needs = unknown>(
  job: (request: Request, call: Call<Needs>) => Job<Result>,
): (request: Request, call: Call<Needs>) => Result | Promise<Result> {
  return (request, call) => call.run(job(request, call));
}

export function defineHandler<Of extends Api, Needs = unknown>(
  api: Of,
  access: AccessRule<NoInfer<Of>>,
  handle: (request: RequestOf<NoInfer<Of>>, call: Call<Needs>) => Reply<NoInfer<Of>> | Promise<Reply<NoInfer<Of>>>,
): Handler<Of, Needs> {
  return { api, access, handle };
}
