// How a broker calls its store, which is shared, and may be slow, overloaded or out of reach.
//
// A slow answer cannot be told from a dead connection. So a call keeps waiting for its first attempt, for as long as
// the API server itself would, and meanwhile makes one more at a time once that is overdue. The first answer counts.
// A write is not repeated while other calls wait too, and no later one has been answered: it would only conflict.
//
// Why it is safe: every attempt at a read begins after the call. All attempts at a write are the same compare-and-swap,
// so at most one lands, and another may then conflict with it, which callers already expect of a write that they repeat.
// A call is reported as refused only if every one of its attempts was.
import type { Timer } from '../host/clock.ts';
import type { Host } from '../host/host.ts';
import { NewerFormatError } from '../protocol/formats.ts';
import { type Bodies, CALL_TIMEOUT_MS, type Kind, type ObjectStore, type Versioned } from './object-store.ts';
import { type RefusalReason, StoreError, StoreRefusal } from './refusal.ts';

const OVERDUE_MS = 5000;
const RECHECK_MS = 250;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 2000;
const LATENCIES_KEPT = 4;
const LATENCY_KEPT_MS = 120_000;
/** A refusal of something that is not tried again is reported for this long. */
const REFUSAL_SHOWN_MS = 60_000;
const WARN_EVERY_MS = 10_000;
const STOPPING = 'the broker is stopping';

export type Verb = 'get' | 'list' | 'create' | 'update' | 'delete';
export type FailureReason = RefusalReason | 'unanswered';

/** The calls of one verb on one kind. Each fails and backs off apart, since RBAC and quotas tell them apart. */
interface Lane {
  readonly kind: Kind;
  readonly isRead: boolean;
  answers: { readonly tookMs: number; readonly atMs: number }[];
  failuresInARow: number;
  notBeforeMs: number;
  /** Of its last call, unless that succeeded. */
  failure: { readonly error: unknown; readonly atMs: number } | undefined;
  warnedMs: number;
}

interface Call {
  reject(error: Error): void;
  stop(): void;
}

/** Makes each call once, with patience. Whoever calls again after a failure is made to wait. */
export class StoreClient implements ObjectStore {
  /** Calls that failed. */
  readonly failures = new Map<FailureReason, number>();
  readonly #host: Pick<Host, 'clock' | 'logger' | 'random'>;
  readonly #objects: ObjectStore;
  readonly #lanes = new Map<string, Lane>();
  readonly #calls = new Set<Call>();
  /** When the latest attempt began that has been answered. */
  #answeredStartMs = Number.NEGATIVE_INFINITY;
  #isClosed = false;

  constructor(host: Pick<Host, 'clock' | 'logger' | 'random'>, objects: ObjectStore) {
    this.#host = host;
    this.#objects = objects;
  }

  /** The longest that a read has taken of late. Other brokers' reads probably take as long. */
  get readLatencyMs(): number {
    return Math.max(this.latencyMs('get', 'lease'), this.latencyMs('get', 'state'));
  }

  /** What the store has refused lately, and has not taken since. */
  get refusal(): StoreRefusal | undefined {
    const sinceMs = this.#host.clock.nowMs() - REFUSAL_SHOWN_MS;
    for (const { failure } of this.#lanes.values()) {
      if (failure?.error instanceof StoreRefusal && failure.atMs >= sinceMs) return failure.error;
    }
    return undefined;
  }

  /** The longest that such a call has taken of late, or 0. */
  latencyMs(verb: Verb, kind: Kind): number {
    return this.#latencyOf(this.#lane(verb, kind));
  }

  /** Whether a call for this kind has ended since then without a definite answer, and none like it has had one since. */
  isFailing(kind: Kind, sinceMs: number): boolean {
    return [...this.#lanes.values()].some(
      ({ kind: its, failure }) =>
        its === kind && failure !== undefined && failure.atMs >= sinceMs && !(failure.error instanceof StoreRefusal),
    );
  }

  read<K extends Kind>(kind: K, name: string): Promise<Versioned<Bodies[K]> | undefined> {
    return this.#call('get', kind, (signal) => this.#objects.read(kind, name, signal));
  }

  write<K extends Kind>(
    kind: K,
    name: string,
    body: Bodies[K],
    previous: Versioned<Bodies[K]> | undefined,
  ): Promise<Versioned<Bodies[K]> | 'conflict'> {
    const verb = previous === undefined ? 'create' : 'update';
    return this.#call(verb, kind, (signal) => this.#objects.write(kind, name, body, previous, signal));
  }

  removeState(name: string): Promise<void> {
    return this.#call('delete', 'state', (signal) => this.#objects.removeState(name, signal));
  }

  listStates(): Promise<string[]> {
    return this.#call('list', 'state', (signal) => this.#objects.listStates(signal));
  }

  /** The next such call sends something else, so the failures so far are no reason to make it wait long. */
  restartBackoff(verb: Verb, kind: Kind): void {
    this.#lane(verb, kind).failuresInARow = 0;
  }

  /** Calls that are under way reject, and so do later ones. */
  close(): void {
    this.#isClosed = true;
    for (const { reject } of this.#calls) reject(new Error(STOPPING));
  }

  #latencyOf({ answers }: Lane): number {
    const sinceMs = this.#host.clock.nowMs() - LATENCY_KEPT_MS;
    return Math.max(0, ...answers.map(({ tookMs, atMs }) => (atMs >= sinceMs ? tookMs : 0)));
  }

  #lane(verb: Verb, kind: Kind): Lane {
    const key = `${verb} ${kind}`;
    const never = Number.NEGATIVE_INFINITY;
    const lane = this.#lanes.get(key) ?? {
      kind,
      isRead: verb === 'get' || verb === 'list',
      answers: [],
      failuresInARow: 0,
      notBeforeMs: never,
      failure: undefined,
      warnedMs: never,
    };
    this.#lanes.set(key, lane);
    return lane;
  }

  async #call<Result>(verb: Verb, kind: Kind, attempt: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const lane = this.#lane(verb, kind);
    if (this.#isClosed) throw new Error(STOPPING);
    let call: Call | undefined;
    try {
      const result = await new Promise<Result>((resolve, reject) => {
        call = { reject, stop: this.#attemptUntilAnswered(lane, attempt, resolve, reject) };
        this.#calls.add(call);
      });
      lane.failuresInARow = 0;
      lane.failure = undefined;
      return result;
    } catch (error) {
      if (!this.#isClosed && !(error instanceof NewerFormatError)) this.#noteFailure(lane, error);
      throw error;
    } finally {
      if (call !== undefined) this.#calls.delete(call);
      call?.stop();
    }
  }

  /** Returns what abandons the attempts that are still under way. */
  #attemptUntilAnswered<Result>(
    lane: Lane,
    attempt: (signal: AbortSignal) => Promise<Result>,
    resolve: (result: Result) => void,
    reject: (error: unknown) => void,
  ): () => void {
    const { clock } = this.#host;
    const overdueMs = Math.max(OVERDUE_MS, ...[...this.#lanes.values()].map((each) => 2 * this.#latencyOf(each)));
    let first: AbortController | undefined;
    let latest: AbortController | undefined;
    let firstStartedMs: number | undefined;
    let timer: Timer | undefined;
    let deadline: Timer | undefined;
    const onError = (control: AbortController, error: unknown): void => {
      if (control.signal.aborted) return;
      if (error instanceof StoreError) this.#holdOff(lane, error.retryAfterMs);
      // The first may yet be answered, or land.
      if (control !== first) return;
      const isInDoubt = error instanceof StoreRefusal && latest !== first;
      reject(isInDoubt ? new StoreError(`${error.message}, and a second try may have landed`) : error);
    };
    const next = (): void => {
      const startedMs = clock.nowMs();
      const areAllSlow =
        this.#calls.size > 1 && firstStartedMs !== undefined && this.#answeredStartMs <= firstStartedMs;
      const isInVain = areAllSlow && !lane.isRead;
      const waitMs = Math.max(Math.ceil(lane.notBeforeMs - startedMs), isInVain ? RECHECK_MS : 0);
      timer = clock.after(waitMs > 0 ? waitMs : overdueMs, next);
      if (waitMs > 0) return;
      firstStartedMs ??= startedMs;
      if (latest !== first) latest?.abort();
      const control = new AbortController();
      first ??= control;
      latest = control;
      deadline ??= clock.after(CALL_TIMEOUT_MS, () => reject(new StoreError(`no answer within ${CALL_TIMEOUT_MS}ms`)));
      attempt(control.signal).then(
        (result) => {
          if (control.signal.aborted) return;
          const atMs = clock.nowMs();
          this.#answeredStartMs = Math.max(this.#answeredStartMs, startedMs);
          lane.answers = [...lane.answers, { tookMs: atMs - startedMs, atMs }].slice(-LATENCIES_KEPT);
          resolve(result);
        },
        (error) => onError(control, error),
      );
    };
    next();
    return () => {
      timer?.cancel();
      deadline?.cancel();
      first?.abort();
      latest?.abort();
    };
  }

  #noteFailure(lane: Lane, error: unknown): void {
    const { clock, logger } = this.#host;
    const atMs = clock.nowMs();
    const reason = error instanceof StoreRefusal ? error.reason : 'unanswered';
    this.failures.set(reason, (this.failures.get(reason) ?? 0) + 1);
    lane.failure = { error, atMs };
    this.#holdOff(lane, Math.min(FIRST_BACKOFF_MS * 2 ** lane.failuresInARow++, MAX_BACKOFF_MS) / 1.5);
    if (atMs - lane.warnedMs < WARN_EVERY_MS) return;
    lane.warnedMs = atMs;
    const message =
      reason === 'unanswered' ? 'the metadata store does not answer' : 'the metadata store refuses a call';
    logger.warn({ reason, cause: error instanceof Error ? error.message : String(error) }, message);
  }

  /** For up to half as long again, so that brokers which failed together do not come back together. */
  #holdOff(lane: Lane, forMs: number): void {
    const { clock, random } = this.#host;
    const jitter = 1 + random.bytes(1).readUInt8() / 512;
    lane.notBeforeMs = Math.max(lane.notBeforeMs, clock.nowMs() + forMs * jitter);
  }
}
