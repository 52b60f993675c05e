import type { Work } from '../../host/scheduler.ts';
import { type Client, ClientGone } from '../../host/scheduling/client.ts';
import { memoryLimit } from '../../limits/limits.ts';
import type { Api } from '../../protocol/codec/schema.ts';
import type { RequestHeader } from '../../protocol/frames.ts';
import type { Identity } from '../../security/identity.ts';
import type { Rights } from '../../security/rights.ts';
import { handleIfAllowed, thenBeforeLaterRequests } from '../access/rule.ts';
import { ConsumerLoads } from '../fetch/consumer-loads.ts';
import { type BoundHandler, type Call, Hangup, type Reply } from '../handler.ts';
import type { ConnectionQuotas } from './connection-quotas.ts';
import type { ChargedRequest } from './decoded-requests.ts';
import { Places, RequestJobs } from './large-requests.ts';
import { type LargeRequest, readRequest } from './read-request.ts';
import type { Services } from './services.ts';
import { type Answer, writeReply } from './write-reply.ts';

/** A request that has started, and whose response has not been sent. */
export interface InFlightRequest extends ChargedRequest {
  readonly pipelined: boolean;
  readonly outlivesClient?: boolean;
  call: Call | undefined;
  jobs?: RequestJobs;
  isCountedElsewhere?: boolean;
  /** Undefined while the handler is at work. */
  answer: Answer | undefined;
}

/** The connection, as its requests see it. */
export interface RequestOwner {
  readonly identity: Identity;
  readonly address: string;
  /** Whether a handler keeps later requests from starting. */
  readonly isHolding: boolean;
  /** Why no further request will start, if none will. */
  readonly interruption: 'stopping' | 'disconnected' | undefined;
  readonly holdLaterRequests: (work: Promise<unknown>) => void;
  settle(inFlight: InFlightRequest, answer: Answer): void;
  advance(): void;
  abort(reason: string): void;
}

let lastConnectionNumber = 0;

/** Takes each request of one connection from its frame to its answer, and counts its time and memory meanwhile. */
export class RequestRunner {
  /** A request waits to be decoded. That can take long, so its frame counts as stalled when others need the room. */
  awaitsMemory = false;
  readonly #services: Services;
  readonly #owner: RequestOwner;
  readonly #listenerName: string;
  readonly #client: Client;
  readonly #quotas: ConnectionQuotas;
  /** It adds to them, and the connection takes out those that it has answered. */
  readonly #inFlight: InFlightRequest[];
  readonly #rights: Rights;
  readonly #loads: ConsumerLoads;
  readonly #connectionNumber = ++lastConnectionNumber;

  constructor(
    services: Services,
    owner: RequestOwner,
    listenerName: string,
    client: Client,
    quotas: ConnectionQuotas,
    inFlight: InFlightRequest[],
  ) {
    const { security, host, pace } = services.context;
    this.#services = services;
    this.#owner = owner;
    this.#listenerName = listenerName;
    this.#client = client;
    this.#quotas = quotas;
    this.#inFlight = inFlight;
    this.#rights = security.rightsOf(owner.identity.userName, owner.address);
    this.#loads = new ConsumerLoads(host.clock, pace);
  }

  handle(frame: Buffer, startedMs: number): void {
    const request = readRequest(this.#services, frame);
    if (request instanceof Hangup || Array.isArray(request)) {
      const inFlight: InFlightRequest = { pipelined: false, chargedBytes: 0, call: undefined, answer: undefined };
      this.#inFlight.push(inFlight);
      this.#owner.settle(inFlight, request);
      return;
    }
    const { bound, message } = request;
    const { handler, work } = bound;
    const inFlight: InFlightRequest = {
      pipelined: handler.pipelined === true,
      outlivesClient: handler.outlivesClient,
      chargedBytes: 0,
      call: undefined,
      answer: undefined,
    };
    const call = this.#newCall(bound, message, frame.length, inFlight);
    inFlight.call = call;
    this.#inFlight.push(inFlight);
    // The closures below outlive the frame, so they must not keep the request's views of it.
    const header = { version: message.version, correlationId: message.correlationId };
    const { context } = this.#services;
    const settle = (answer: Answer): void => {
      context.traffic.onAnswered(handler.api.name, context.host.clock.nowMs() - startedMs);
      this.#endWork(inFlight);
      this.#owner.settle(inFlight, answer);
    };
    const finish = (reply: Reply<Api>): void => {
      const throttled = reply instanceof Hangup ? reply : this.#quotas.complete(handler.api, call.clientId, reply);
      this.#when(writeReply(context, call, handler.api, header, throttled), settle, work, inFlight);
    };
    const reply =
      'body' in message
        ? handleIfAllowed(handler, message.body, call)
        : this.#handleLarge(bound, message, call, inFlight);
    this.#when(reply, finish, work, inFlight);
    const isUnanswered = inFlight.answer === undefined && !inFlight.isCountedElsewhere;
    if (isUnanswered && 'body' in message) this.#charge(inFlight, message.elements, call);
  }

  #charge(inFlight: InFlightRequest, elements: number, call: Call): void {
    const { decoded, context } = this.#services;
    if (!decoded.charge(inFlight, elements, textBytesOf(inFlight, call))) return;
    decoded.track(inFlight, {
      isIdle: () => inFlight.jobs?.isAtWork !== true && !this.#owner.isHolding,
      evict: () => {
        context.limits.note(memoryLimit('decoded'), { client: this.#owner.address, clientId: call.clientId });
        this.#owner.abort('its request waits, and others need the memory');
      },
    });
  }

  readonly #stopCounting = (): void => {
    const [inFlight] = this.#inFlight;
    if (inFlight === undefined) return;
    inFlight.isCountedElsewhere = true;
    this.#services.decoded.release(inFlight);
  };

  #endWork(inFlight: InFlightRequest): void {
    inFlight.jobs?.end();
    this.#services.decoded.release(inFlight);
  }

  /** Goes on at once if the value is there. */
  #when<Value>(
    value: Value | Promise<Value>,
    goOn: (value: Value) => void,
    work: Work,
    inFlight: InFlightRequest,
  ): void {
    if (!(value instanceof Promise)) {
      goOn(value);
      return;
    }
    const { scheduler } = this.#services.context.host;
    const resume = (settled: Value): void => {
      scheduler.enter(work, this.#client);
      goOn(settled);
      scheduler.leave();
      this.#owner.advance();
    };
    // One event can settle thousands of requests. Only acknowledgements of writes never wait.
    const resumeInTurn = (settled: Value): void => {
      if (inFlight.pipelined || scheduler.hasRoom) resume(settled);
      else scheduler.later(work, () => resume(settled));
    };
    void value.then(resumeInTurn, (error) => {
      this.#endWork(inFlight);
      ignoreClientGone(error);
    });
  }

  #handleLarge(
    bound: BoundHandler,
    { decode }: LargeRequest,
    call: Call,
    inFlight: InFlightRequest,
  ): Promise<Reply<Api>> {
    const { decoded, context } = this.#services;
    this.awaitsMemory = true;
    const decoding = decoded
      .admit(inFlight, call.requestBytes, textBytesOf(inFlight, call), context.config['socket.request.max.elements'])
      .then((maxElements) => {
        this.awaitsMemory = false;
        return this.#jobsOf(inFlight, bound, call.requestBytes).runLarge(decode(maxElements));
      });
    return thenBeforeLaterRequests(call, decoding, (request) => {
      if (request instanceof Hangup) return request;
      this.#charge(inFlight, request.elements, call);
      const reply = handleIfAllowed(bound.handler, request.body, call);
      // The handler was not there to hear of it.
      const { interruption } = this.#owner;
      if (interruption !== undefined) call.onInterrupt?.(interruption);
      return reply;
    });
  }

  #newCall(
    bound: BoundHandler,
    { version, clientId }: RequestHeader,
    requestBytes: number,
    inFlight: InFlightRequest,
  ): Call {
    const { context } = bound;
    return {
      context,
      listenerName: this.#listenerName,
      version,
      clientId,
      clientAddress: this.#owner.address,
      connectionNumber: this.#connectionNumber,
      requestBytes,
      identity: this.#owner.identity,
      rights: this.#rights,
      quotas: this.#quotas,
      loads: this.#loads,
      onInterrupt: undefined,
      holdLaterRequests: this.#owner.holdLaterRequests,
      run: (job) => this.#jobsOf(inFlight, bound, requestBytes).run(job),
      later: (action) => context.host.scheduler.later(bound.work, action, this.#client),
      stopCounting: this.#stopCounting,
      keepPlace: () => this.#jobsOf(inFlight, bound, requestBytes).keepPlace(),
    };
  }

  #jobsOf(inFlight: InFlightRequest, { handler: { api }, work }: BoundHandler, requestBytes: number): RequestJobs {
    if (inFlight.jobs !== undefined) return inFlight.jobs;
    const { context, places } = this.#services;
    const ofApi = places.get(api.key) ?? new Places();
    places.set(api.key, ofApi);
    inFlight.jobs = new RequestJobs(ofApi, requestBytes, {
      run: (job) => context.host.scheduler.run(work, job, this.#client),
      onWait: this.#owner.holdLaterRequests,
    });
    return inFlight.jobs;
  }
}

/** What may become strings. The bytes of a write are records, which stay in their frame. */
function textBytesOf({ pipelined }: InFlightRequest, { requestBytes }: Call): number {
  return pipelined ? 0 : requestBytes;
}

export function ignoreClientGone(error: unknown): void {
  if (!(error instanceof ClientGone)) throw error;
}
