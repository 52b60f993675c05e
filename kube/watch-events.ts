import type { Stored } from './objects.ts';

/** Ten times what etcd takes by default. */
const MAX_EVENT_CHARS = 16 * 1024 * 1024;

export interface Cause {
  readonly reason?: string;
  readonly message?: string;
}

/** How the API server describes a failure, in a watch or in an answer. */
export interface Failure {
  readonly code?: number;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly Cause[]; readonly retryAfterSeconds?: number };
}

export type WatchEvent<Body> =
  /** A bookmark's object has only its version. */
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: Stored<Body> }
  | { readonly type: 'ERROR'; readonly object: Failure };

/** The body of a watch has one event on each line. */
export async function* watchEvents<Body>(body: AsyncIterable<Uint8Array>): AsyncGenerator<WatchEvent<Body>> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of body) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    if (rest.length > MAX_EVENT_CHARS) throw new Error(`an event is longer than ${MAX_EVENT_CHARS} characters`);
    for (const line of lines) yield JSON.parse(line);
  }
  if (rest !== '') throw new Error('the watch ended in the middle of an event');
}
