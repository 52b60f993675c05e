import http from 'node:http';
import https from 'node:https';
import { parseRetryAfter } from './retry-after.ts';

const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const MAX_SOCKETS = 16;
const SUSPECT_AFTER_MS = 4000;

export interface JsonRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Already escaped, with its query. */
  readonly path: string;
  readonly token: string;
  readonly body?: unknown;
  readonly accept?: string;
  /** For the whole call, from waiting for a connection to the last byte. */
  readonly timeoutMs: number;
  /** Gives the call up sooner. */
  readonly signal?: AbortSignal | undefined;
}

export interface JsonResponse {
  readonly status: number;
  /** The text itself where it is not JSON, as from a proxy. */
  readonly body: unknown;
  readonly retryAfterMs?: number | undefined;
}

/** A server that takes and gives JSON, over connections that are kept alive. Idle ones do not hold the process open. */
export class JsonEndpoint {
  readonly url: string;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent & { options: https.AgentOptions };

  constructor(url: string, tls: https.AgentOptions = {}) {
    const { origin, protocol } = new URL(url);
    this.url = origin;
    this.#transport = protocol === 'https:' ? https : http;
    this.#agent = new this.#transport.Agent({
      ...tls,
      keepAlive: true,
      maxSockets: MAX_SOCKETS,
      timeout: 60_000,
    }) as https.Agent;
  }

  /** Rejects if no whole answer came, which leaves it unknown whether the server acted. */
  async call(request: JsonRequest): Promise<JsonResponse> {
    const { timeoutMs } = request;
    const control = new AbortController();
    const { signal } = control;
    const abort = (): void => control.abort();
    request.signal?.addEventListener('abort', abort);
    const timers = [
      // What silenced one connection has probably silenced the idle ones, and each would cost a wait of its own.
      setTimeout(() => this.#closeIdleConnections(), Math.min(timeoutMs, SUSPECT_AFTER_MS)).unref(),
      setTimeout(abort, timeoutMs).unref(),
    ];
    try {
      return await this.#send(request, signal).catch((error: NodeJS.ErrnoException) => {
        // The server may have closed a kept connection just as it was reused. Only a read is safe to repeat.
        if (request.method === 'GET' && error.code === 'ECONNRESET') return this.#send(request, signal);
        throw error;
      });
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      const cause = signal.aborted ? `no answer within ${timeoutMs}ms` : message || code;
      throw new Error(`${request.method} ${this.url}${request.path}: ${cause}`, { cause: error });
    } finally {
      for (const timer of timers) clearTimeout(timer);
      request.signal?.removeEventListener('abort', abort);
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  /** From the next connection on. Calls that are under way go on. */
  trust(ca: string): void {
    this.#agent.options.ca = ca;
    this.#closeIdleConnections();
  }

  #closeIdleConnections(): void {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }

  async #send({ method, path, token, body, accept }: JsonRequest, signal: AbortSignal): Promise<JsonResponse> {
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const headers = {
      accept: accept ?? 'application/json',
      authorization: `Bearer ${token}`,
      'user-agent': 'tidemark',
      ...(payload && { 'content-type': 'application/json', 'content-length': payload.length }),
    };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      // A request that still waits for a connection does not report its abortion.
      signal.addEventListener('abort', () => reject(signal.reason), { once: true });
      const options = { method, path, headers, signal, agent: this.#agent };
      this.#transport.request(this.url, options, resolve).on('error', reject).end(payload);
    });
    return {
      status: response.statusCode ?? 0,
      body: await readJson(response, MAX_RESPONSE_BYTES),
      retryAfterMs: parseRetryAfter(response.headers['retry-after']),
    };
  }
}

/** Gives the text itself where it is not JSON. */
export async function readJson(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    length += chunk.length;
    if (length > maxBytes) throw new Error(`the body exceeds ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  const text = Buffer.concat(chunks).toString();
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
