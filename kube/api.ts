import {
  type CoreV1Event,
  createConfiguration,
  HttpMethod,
  KubeConfig,
  RequestContext,
  type ResponseContext,
} from '@kubernetes/client-node';
import { retireConnections, reuseConnections } from './connections.ts';
import {
  collectionPath,
  type Kind,
  type KubeObject,
  type ObjectName,
  objectPath,
  RESOURCES,
  type Stored,
} from './objects.ts';
import { type Cause, type Failure, type WatchEvent, watchEvents } from './watch-events.ts';

const TIMEOUT_MS = 5000;
const LIST_TIMEOUT_MS = 60_000;
const WATCH_GRACE_MS = 10_000;
/** The longest that a webhook may take. */
const ADMISSION_TIMEOUT_MS = 30_000;
const LOG_TIMEOUT_MS = 20_000;
const MAX_RETRY_AFTER_MS = 60_000;
const PAGE_OBJECTS = 500;
const MAX_LIST_ATTEMPTS = 3;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
export const FIELD_MANAGER = 'tidemark-operator';
const APPLY = { query: { fieldManager: FIELD_MANAGER, force: 'true' }, contentType: 'application/apply-patch+yaml' };

export class KubeError extends Error {
  readonly status: number;
  /** How long the API server asks to be left alone. */
  readonly retryAfterMs: number;
  readonly causes: readonly Cause[];

  constructor(status: number, message: string, retryAfterMs = 0, causes: readonly Cause[] = []) {
    super(message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
    this.causes = causes;
  }
}

export function errorOf({ code = 500, message, details }: Failure, retryAfterSeconds?: string): KubeError {
  const retryAfterMs = Number(retryAfterSeconds ?? details?.retryAfterSeconds) * 1000 || 0;
  return new KubeError(code, String(message), Math.min(retryAfterMs, MAX_RETRY_AFTER_MS), details?.causes);
}

/** At least `backoffMs` and what the API server asked for, and up to half as long again, so that retries spread out. */
export function retryDelayMs(error: unknown, backoffMs: number): number {
  return Math.max(backoffMs, error instanceof KubeError ? error.retryAfterMs : 0) * (1 + Math.random() / 2);
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** A quota, an admission policy, or a value that only the API server can judge. Trying again will not help. */
export function isRejection(error: unknown): error is KubeError {
  // Server-side apply reports an unknown field, or one of the wrong type, as its own failure.
  return hasStatus(error, 400, 403, 422) || (hasStatus(error, 500) && error.message.includes('typed patch object'));
}

interface Call {
  readonly body?: object;
  readonly query?: Record<string, string>;
  readonly contentType?: string;
  readonly accept?: string;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** The answer is no JSON. */
  readonly isText?: boolean;
}

export interface List<Body> {
  items: Stored<Body>[];
  metadata: { resourceVersion: string; continue?: string };
}

export interface WatchRequest {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly labelSelector: string;
  readonly resourceVersion: string;
  /** When the server is to end it. */
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
}

interface DeleteOptions {
  /** What the object owns stays. */
  readonly propagationPolicy?: 'Orphan';
  /** A Pod goes at once, without its kubelet's word that it has stopped. */
  readonly gracePeriodSeconds?: 0;
}

/** The Pod's own credentials, or outside a Pod the user's kubeconfig. */
export function loadKubeConfig(): KubeConfig {
  const config = new KubeConfig();
  config.loadFromDefault();
  // With nothing to load, the client falls back to whatever listens on localhost:8080.
  if (config.getCurrentContext() === 'loaded-context' || config.getCurrentCluster() === null) {
    throw new Error('Found no Kubernetes cluster. Run the operator in a Pod, or set KUBECONFIG.');
  }
  reuseConnections(config);
  return config;
}

/**
 * Calls the API server with a time limit. Bodies pass as plain JSON, because the client's typed models
 * drop fields that they do not know, and some that they do.
 */
export class KubeApi {
  readonly config: KubeConfig;
  readonly #http = createConfiguration().httpApi;
  /** By `laneOf`: the last answer that had a Retry-After, and when that ends. */
  readonly #holds = new Map<string, { readonly error: KubeError; readonly untilMs: number }>();
  readonly #timeoutMs: number;

  constructor(config: KubeConfig, timeoutMs = TIMEOUT_MS) {
    this.config = config;
    this.#timeoutMs = timeoutMs;
  }

  async get<Body = KubeObject>(kind: Kind, name: ObjectName): Promise<Stored<Body> | undefined> {
    return orMissing(this.#call<Stored<Body>>(HttpMethod.GET, objectPath(kind, name)));
  }

  /** For a kind that has no namespace. */
  async getGlobal<Body>(kind: Kind, name: string): Promise<Body | undefined> {
    return orMissing(this.#call<Body>(HttpMethod.GET, `${collectionPath(kind)}/${encodeURIComponent(name)}`));
  }

  /** In pages, which are all of one version. `trim` gets each object before the next page is asked for. */
  async list<Body = KubeObject>(
    kind: Kind,
    namespace?: string,
    labelSelector = '',
    { trim, signal }: { trim?: (object: Stored<Body>) => void; signal?: AbortSignal } = {},
  ): Promise<List<Body>> {
    let items: Stored<Body>[] = [];
    let token = '';
    for (let attempts = 1; ; ) {
      const query = { labelSelector, limit: String(PAGE_OBJECTS), ...(token && { continue: token }) };
      const call = { query, timeoutMs: LIST_TIMEOUT_MS, signal };
      try {
        const page = await this.#call<List<Body>>(HttpMethod.GET, collectionPath(kind, namespace), call);
        for (const object of page.items) {
          trim?.(object);
          items.push(object);
        }
        token = page.metadata?.continue ?? '';
        if (token === '') return { items, metadata: page.metadata };
      } catch (error) {
        if (!hasStatus(error, 410) || attempts++ === MAX_LIST_ATTEMPTS) throw error;
        // The token has expired. The server offers another, but its pages would be of a later version than these.
        [items, token] = [[], ''];
      }
    }
  }

  /** The version that a list would have now. */
  async latestVersion(kind: Kind, namespace: string | undefined, signal: AbortSignal): Promise<string> {
    // With a selector, the server might read every object before it finds one.
    const call = { query: { limit: '1' }, accept: METADATA_ONLY, timeoutMs: LIST_TIMEOUT_MS, signal };
    const { metadata } = await this.#call<List<KubeObject>>(HttpMethod.GET, collectionPath(kind, namespace), call);
    return metadata.resourceVersion;
  }

  /** Resolves once the server has accepted the watch. Reading fails if the server does not end it in time. */
  async watch<Body>(request: WatchRequest): Promise<AsyncIterable<WatchEvent<Body>>> {
    const { kind, namespace, labelSelector, resourceVersion, timeoutSeconds, signal } = request;
    const from = { labelSelector, resourceVersion, timeoutSeconds: String(timeoutSeconds) };
    const query = { watch: 'true', allowWatchBookmarks: 'true', ...from };
    const call = { query, timeoutMs: 1000 * timeoutSeconds + WATCH_GRACE_MS, signal };
    const { body } = await this.#send(HttpMethod.GET, collectionPath(kind, namespace), call);
    return watchEvents((body as unknown as { stream(): AsyncIterable<Uint8Array> }).stream());
  }

  /** The end of a container's log. With `previous`, that of its run before this one. */
  podLog(
    pod: ObjectName,
    query: { container: string; tailLines: number; limitBytes: number; previous: boolean },
  ): Promise<string> {
    const texts = Object.fromEntries(Object.entries(query).map(([name, value]) => [name, String(value)]));
    return this.#call(HttpMethod.GET, `${objectPath('Pod', pod)}/log`, {
      query: texts,
      isText: true,
      timeoutMs: LOG_TIMEOUT_MS,
    });
  }

  create<Body extends KubeObject>(kind: Kind, namespace: string, object: Body): Promise<Stored<Body>> {
    return this.#call(HttpMethod.POST, collectionPath(kind, namespace), { body: typed(kind, object) });
  }

  /** Has the API server judge the object, and store nothing. */
  async tryCreating(kind: Kind, namespace: string, object: KubeObject): Promise<void> {
    const call = { body: typed(kind, object), query: { dryRun: 'All' }, timeoutMs: ADMISSION_TIMEOUT_MS };
    await this.#call(HttpMethod.POST, collectionPath(kind, namespace), call);
  }

  /** What an apply would leave, with the fields of others and the work of webhooks. It stores nothing. */
  tryApplying<Body extends KubeObject>(kind: Kind, name: ObjectName, object: Body): Promise<Stored<Body>> {
    const call = { ...APPLY, query: { ...APPLY.query, dryRun: 'All' }, timeoutMs: ADMISSION_TIMEOUT_MS };
    return this.#call(HttpMethod.PATCH, objectPath(kind, name), { ...call, body: typed(kind, object) });
  }

  async eventsOf({ namespace, uid }: Stored['metadata']): Promise<Stored<CoreV1Event>[]> {
    const call = { query: { fieldSelector: `involvedObject.uid=${uid}` }, timeoutMs: LIST_TIMEOUT_MS };
    return (await this.#call<List<CoreV1Event>>(HttpMethod.GET, collectionPath('Event', namespace), call)).items;
  }

  /** Fails with 409 unless the object's resourceVersion is the latest. */
  replace<Body extends KubeObject>(kind: Kind, object: Stored<Body>): Promise<Stored<Body>> {
    return this.#call(HttpMethod.PUT, objectPath(kind, object.metadata), { body: typed(kind, object) });
  }

  /** Server-side apply: fields that others set stay, and those that the operator no longer sets go. */
  apply(kind: Kind, name: ObjectName, object: KubeObject): Promise<Stored> {
    return this.#call(HttpMethod.PATCH, objectPath(kind, name), { ...APPLY, body: typed(kind, object) });
  }

  /** Fails with 409 if the object has changed since it was read. Undefined if it is gone. */
  applyStatus<Body>(kind: Kind, { metadata }: Stored<Body>, status: object): Promise<Stored<Body> | undefined> {
    const { name, namespace, uid, resourceVersion } = metadata;
    const body = { ...typed(kind, { metadata: { name, namespace, uid, resourceVersion } }), status };
    return orMissing(this.#call(HttpMethod.PATCH, `${objectPath(kind, metadata)}/status`, { ...APPLY, body }));
  }

  /** Fails with 409 if the object has changed since it was read. Undefined if it is gone. */
  patch<Body>(
    kind: Kind,
    { metadata }: Stored<Body>,
    change: { metadata?: object; spec?: object },
  ): Promise<Stored<Body> | undefined> {
    const body = { ...change, metadata: { ...change.metadata, resourceVersion: metadata.resourceVersion } };
    const call = { body, contentType: 'application/merge-patch+json' };
    return orMissing(this.#call(HttpMethod.PATCH, objectPath(kind, metadata), call));
  }

  async delete(kind: Kind, name: ObjectName): Promise<void> {
    await orMissing(this.#call(HttpMethod.DELETE, objectPath(kind, name)));
  }

  /** Fails with 409 if the object has changed since it was read. */
  async deleteUnchanged(kind: Kind, { metadata }: Stored, options: DeleteOptions = {}): Promise<void> {
    const body = { preconditions: { uid: metadata.uid, resourceVersion: metadata.resourceVersion }, ...options };
    await orMissing(this.#call(HttpMethod.DELETE, objectPath(kind, metadata), { body }));
  }

  /** Fails with 429 if a PodDisruptionBudget forbids it, and with 409 if the name is now another Pod's. */
  async evict({ metadata: { name, namespace, uid } }: Stored): Promise<void> {
    const deleteOptions = { preconditions: { uid } };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
    await orMissing(this.#call(HttpMethod.POST, `${objectPath('Pod', { name, namespace })}/eviction`, { body }));
  }

  async deleteAll(kind: Kind, namespace: string, labelSelector: string): Promise<void> {
    await this.#call(HttpMethod.DELETE, collectionPath(kind, namespace), { query: { labelSelector } });
  }

  async #call<Answer>(method: HttpMethod, path: string, call: Call = {}): Promise<Answer> {
    const text = await (await this.#send(method, path, call)).body.text();
    return call.isText ? (text as Answer) : JSON.parse(text);
  }

  async #send(method: HttpMethod, path: string, call: Call): Promise<ResponseContext> {
    // It fails rather than waits, since what it would send may be out of date by then.
    const lane = laneOf(path, call);
    const hold = this.#holds.get(lane);
    const leftMs = (hold?.untilMs ?? 0) - performance.now();
    if (hold !== undefined && leftMs > 0)
      throw new KubeError(hold.error.status, hold.error.message, leftMs, hold.error.causes);
    const server = this.config.getCurrentCluster()?.server;
    const request = new RequestContext(`${server}${path}?${new URLSearchParams(call.query)}`, method);
    const timeout = AbortSignal.timeout(call.timeoutMs ?? this.#timeoutMs);
    request.setSignal(call.signal ? AbortSignal.any([timeout, call.signal]) : timeout);
    request.setHeaderParam('User-Agent', FIELD_MANAGER);
    if (call.accept !== undefined) request.setHeaderParam('Accept', call.accept);
    if (call.body !== undefined) {
      request.setHeaderParam('Content-Type', call.contentType ?? 'application/json');
      request.setBody(JSON.stringify(call.body));
    }
    await this.config.applySecurityAuthentication(request);
    const response = await this.#http
      .send(request)
      .toPromise()
      .catch((error) => {
        if (timeout.aborted) retireConnections(request);
        throw error;
      });
    const code = response.httpStatusCode;
    if (code < 300) return response;
    const error = errorOf({ ...failureIn(await response.body.text()), code }, response.headers['retry-after']);
    // The server's cache of one kind is not ready, for good if its conversion webhook is down. Other kinds are served.
    const isOfOneKind = error.message.includes('storage is (re)initializing');
    if (error.retryAfterMs > 0 && (code === 429 || code === 503) && !isOfOneKind) {
      const nowMs = performance.now();
      for (const [held, { untilMs }] of this.#holds) if (untilMs < nowMs) this.#holds.delete(held);
      this.#holds.set(lane, { error, untilMs: nowMs + error.retryAfterMs });
    }
    throw error;
  }
}

/**
 * Leases may have a priority level of their own. A watch or an eviction is also put off for reasons other than load,
 * which are those of its own kind or Pod.
 */
function laneOf(path: string, { query }: Call): string {
  if (path.startsWith(`/apis/${RESOURCES.Lease.apiVersion}/`)) return 'leases';
  return query?.watch !== undefined || path.endsWith('/eviction') ? path : 'others';
}

function typed(kind: Kind, object: KubeObject): KubeObject {
  return { ...object, apiVersion: RESOURCES[kind].apiVersion, kind: kind.split('.')[0] };
}

async function orMissing<Answer>(call: Promise<Answer>): Promise<Answer | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function failureIn(responseText: string): Failure {
  try {
    return JSON.parse(responseText);
  } catch {
    return { message: responseText.slice(0, 200) };
  }
}
