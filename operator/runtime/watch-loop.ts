// Keeps a copy of one collection current, and knows when it is not.
//
// Why a restore of etcd is noticed. Versions then go back and are given out again, so a watch that is resumed from a
// version of before gets no error: it stays silent, or later misses what it would have had to undo. A restore restarts
// the API servers, which ends every watch before its time. So only a watch that has run its full time, or was turned
// away for load, is resumed. After any other end the copy is stale until it has been listed again. Where the API servers
// were left running, a watch that was silent throughout is followed by a look at the server's version, and a copy is
// replaced every half hour in any case. What is still missed then is caught before it is acted on (current-knowledge.ts).
import type { Logger } from '../../broker/host/logger.ts';
import { errorOf, hasStatus, type KubeApi, retryDelayMs } from '../../kube/api.ts';
import type { Kind, Stored } from '../../kube/objects.ts';

/** Shorter than the idle limit of a load balancer. The server sends a bookmark just before the end. */
const MIN_WATCH_SECONDS = 25;
const MAX_WATCH_SECONDS = 35;
/** The server's clock may run a little faster. */
const EARLY_END_MS = 1000;
const REFRESH_MS = 30 * 60_000;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 16_000;

export const LIST_REASONS = ['start', 'failed', 'expired', 'rewound', 'refresh'] as const;
export type ListReason = (typeof LIST_REASONS)[number];

export interface Collection {
  readonly kind: Kind;
  /** Undefined stands for all. */
  readonly namespace: string | undefined;
  readonly labelSelector: string;
}

export interface Copy<Body> {
  /** Drops from an object what need not be kept. */
  trim(object: Stored<Body>): void;
  replace(objects: readonly Stored<Body>[], reason: ListReason): void;
  set(object: Stored<Body>): void;
  delete(object: Stored<Body>): void;
  /** The server has gone back in time. */
  onRewind(): void;
}

export type WatchApi = Pick<KubeApi, 'list' | 'watch' | 'latestVersion'>;

class Rewound extends Error {}

export class WatchLoop<Body> {
  readonly #api: WatchApi;
  readonly #log: Logger;
  readonly #collection: Collection;
  readonly #copy: Copy<Body>;
  /** Empty until the first list. */
  #version = '';
  /** Why the next step is a list. */
  #listReason: ListReason | undefined = 'start';
  #refreshAtMs = 0;
  #staleSinceMs: number | undefined = performance.now();
  #failures = 0;
  #attempt = new AbortController();
  #backoff: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(api: WatchApi, log: Logger, collection: Collection, copy: Copy<Body>) {
    this.#api = api;
    this.#log = log;
    this.#collection = collection;
    this.#copy = copy;
  }

  /** For how long the copy has not been kept current. Undefined while it is. */
  get staleMs(): number | undefined {
    return this.#staleSinceMs === undefined ? undefined : performance.now() - this.#staleSinceMs;
  }

  start(): void {
    void this.#run();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#backoff);
    this.#attempt.abort();
  }

  /** Makes the copy stale until it has been listed again. */
  distrust(): void {
    this.#staleSinceMs ??= performance.now();
    const isListing = this.#listReason !== undefined && this.#listReason !== 'refresh';
    this.#listReason = 'rewound';
    if (!isListing) this.#attempt.abort(new Error('the API server disagrees with what the operator has seen'));
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      this.#attempt = new AbortController();
      try {
        if (this.#listReason !== undefined) await this.#list(this.#attempt.signal);
        await this.#watch(this.#attempt.signal);
      } catch (error) {
        this.#attempt.abort();
        if (!this.#stopped) await this.#recover(error);
      }
    }
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { kind, namespace, labelSelector } = this.#collection;
    const trim = (object: Stored<Body>): void => this.#copy.trim(object);
    const { items, metadata } = await this.#api.list<Body>(kind, namespace, labelSelector, { trim, signal });
    signal.throwIfAborted();
    if (this.#listReason !== 'rewound' && isBefore(metadata.resourceVersion, this.#version)) {
      // While this list still counts as due, so that it is not made twice.
      this.#listReason = 'rewound';
      this.#log.warn({ kind, namespace }, "the API server's versions have gone back, as after a restore of etcd");
      this.#copy.onRewind();
    }
    const reason = this.#listReason as ListReason;
    this.#version = metadata.resourceVersion;
    this.#listReason = undefined;
    this.#refreshAtMs = performance.now() + REFRESH_MS * (1 + Math.random() / 2);
    this.#copy.replace(items, reason);
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const { kind, namespace } = this.#collection;
    const resourceVersion = this.#version;
    const timeoutSeconds = MIN_WATCH_SECONDS + Math.round(Math.random() * (MAX_WATCH_SECONDS - MIN_WATCH_SECONDS));
    const startMs = performance.now();
    const events = await this.#api.watch<Body>({ ...this.#collection, resourceVersion, timeoutSeconds, signal });
    signal.throwIfAborted();
    if (this.#staleSinceMs !== undefined && this.#failures > 0) this.#log.info({ kind, namespace }, 'watching again');
    this.#staleSinceMs = undefined;
    let isSilent = true;
    for await (const { type, object } of events) {
      signal.throwIfAborted();
      if (type === 'ERROR') throw errorOf(object);
      isSilent = false;
      const version = String(object.metadata.resourceVersion);
      this.#refuseEarlier(version);
      this.#version = version;
      if (type === 'BOOKMARK') continue;
      this.#copy.trim(object);
      if (type === 'DELETED') this.#copy.delete(object);
      else this.#copy.set(object);
    }
    if (performance.now() - startMs < 1000 * timeoutSeconds - EARLY_END_MS) throw new Error('the watch ended early');
    if (isSilent) this.#refuseEarlier(await this.#api.latestVersion(kind, namespace, signal));
    this.#failures = 0;
    if (performance.now() >= this.#refreshAtMs) this.#listReason ??= 'refresh';
  }

  #refuseEarlier(version: string): void {
    if (!isBefore(version, this.#version)) return;
    throw new Rewound(`the API server is at version ${version}, after ${this.#version}, as if etcd was restored`);
  }

  async #recover(error: unknown): Promise<void> {
    const { kind, namespace } = this.#collection;
    this.#staleSinceMs ??= performance.now();
    if (error instanceof Rewound) {
      this.#listReason = 'rewound';
      this.#copy.onRewind();
    }
    // A list would only add to the load of a server that turns a watch away.
    if (!hasStatus(error, 429)) this.#listReason ??= hasStatus(error, 410) ? 'expired' : 'failed';
    const { message, cause } = error as Error & { cause?: Error };
    this.#log.warn({ kind, namespace, error: cause?.message ?? message }, 'a cache is stale, and work waits for it');
    const delayMs = retryDelayMs(error, Math.min(FIRST_BACKOFF_MS * 2 ** this.#failures++, MAX_BACKOFF_MS));
    await new Promise((resolve) => {
      this.#backoff = setTimeout(resolve, delayMs);
    });
  }
}

/** Versions are etcd's revisions. Those of another store may be no numbers, and then none is before another. */
function isBefore(version: string, other: string): boolean {
  return /^\d+$/.test(version) && /^\d+$/.test(other) && BigInt(version) < BigInt(other);
}
