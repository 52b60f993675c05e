import type { Host } from '../../host/host.ts';
import type { ElementOf, RequestOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { Fetch } from '../../protocol/messages/fetch.ts';

export type FetchRequest = RequestOf<typeof Fetch>;
type PartitionRequest = ElementOf<ElementOf<FetchRequest, 'topics'>, 'partitions'>;

/** A partition that a consumer fetches, and what it was last told of it. */
export interface FetchTarget {
  readonly key: string;
  /** The topic's id or its name, whichever the request's version uses. */
  readonly topic: string;
  request: PartitionRequest;
  toldHighWatermark: number;
  toldStableOffset: number;
  toldLogStartOffset: number;
}

export interface FetchPlan {
  /** Zero if there is no session. */
  readonly sessionId: number;
  /** The response may leave out partitions of which there is no news. */
  readonly incremental: boolean;
  readonly targets: readonly FetchTarget[];
}

interface Session {
  readonly topicsBy: 'id' | 'name';
  /** In the order in which they are served. */
  readonly targets: Map<string, FetchTarget>;
  nextEpoch: number;
  usedAtMs: number;
  sizeBytes: number;
}

const OPENING_EPOCH = 0;
const CLOSING_EPOCH = -1;
const MAX_EPOCH = 0x7fff_ffff;
/** A full cache evicts no session that was used more recently than this, so that it cannot thrash. */
export const SESSION_STALE_MS = 120_000;
const MAX_CACHE_BYTES = 64 * 1024 * 1024;
const TARGET_BYTES = 256;

/** Remembers what consumers fetch, so that requests and responses need only carry changes (KIP-227). */
export class FetchSessions {
  readonly #host: Pick<Host, 'clock' | 'random'>;
  readonly #maxSessions: number;
  readonly #maxBytes: number;
  /** The least recently used comes first. */
  readonly #sessions = new Map<number, Session>();
  #sizeBytes = 0;

  constructor(host: Pick<Host, 'clock' | 'random'>, maxSessions: number, maxBytes = MAX_CACHE_BYTES) {
    this.#host = host;
    this.#maxSessions = maxSessions;
    this.#maxBytes = maxBytes;
  }

  /** What the request asks for, or an error code for the whole of it. */
  plan(request: FetchRequest, topicsBy: 'id' | 'name'): FetchPlan | number {
    const { sessionId, sessionEpoch } = request;
    if (sessionEpoch === OPENING_EPOCH || sessionEpoch === CLOSING_EPOCH) return this.#planFull(request, topicsBy);

    const session = this.#sessions.get(sessionId);
    if (session === undefined) return ErrorCode.FETCH_SESSION_ID_NOT_FOUND;
    if (session.nextEpoch !== sessionEpoch) return ErrorCode.INVALID_FETCH_SESSION_EPOCH;
    if (session.topicsBy !== topicsBy) return ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR;
    this.#remove(sessionId);
    update(session, request);
    if (session.targets.size === 0) return { sessionId: 0, incremental: false, targets: [] };
    session.nextEpoch = sessionEpoch === MAX_EPOCH ? 1 : sessionEpoch + 1;
    if (!this.#admit(sessionId, session)) return ErrorCode.FETCH_SESSION_ID_NOT_FOUND;
    return { sessionId, incremental: true, targets: [...session.targets.values()] };
  }

  /** Call for a partition that returned records, so that it cannot starve the others of the response's bytes. */
  serveLast(sessionId: number, target: FetchTarget): void {
    const targets = this.#sessions.get(sessionId)?.targets;
    if (targets?.delete(target.key)) targets.set(target.key, target);
  }

  #planFull(request: FetchRequest, topicsBy: 'id' | 'name'): FetchPlan {
    this.#remove(request.sessionId);
    const session: Session = { topicsBy, targets: new Map(), nextEpoch: 1, usedAtMs: 0, sizeBytes: 0 };
    update(session, { topics: request.topics, forgottenTopicsData: [] });
    const targets = [...session.targets.values()];
    if (request.sessionEpoch === CLOSING_EPOCH) return { sessionId: 0, incremental: false, targets };
    const sessionId = this.#unusedId();
    return { sessionId: this.#admit(sessionId, session) ? sessionId : 0, incremental: false, targets };
  }

  #admit(id: number, session: Session): boolean {
    session.usedAtMs = this.#host.clock.nowMs();
    const fits = (): boolean =>
      this.#sessions.size < this.#maxSessions && this.#sizeBytes + session.sizeBytes <= this.#maxBytes;
    for (const [oldestId, oldest] of fits() ? [] : this.#sessions) {
      if (fits() || session.usedAtMs - oldest.usedAtMs < SESSION_STALE_MS) break;
      this.#remove(oldestId);
    }
    if (!fits()) return false;
    this.#sessions.set(id, session);
    this.#sizeBytes += session.sizeBytes;
    return true;
  }

  #remove(id: number): void {
    this.#sizeBytes -= this.#sessions.get(id)?.sizeBytes ?? 0;
    this.#sessions.delete(id);
  }

  #unusedId(): number {
    for (;;) {
      const id = this.#host.random.bytes(4).readUInt32BE() >>> 1;
      if (id !== 0 && !this.#sessions.has(id)) return id;
    }
  }
}

function update(session: Session, changes: Pick<FetchRequest, 'topics' | 'forgottenTopicsData'>): void {
  const { targets, topicsBy } = session;
  for (const entry of changes.topics) {
    const topic = topicsBy === 'id' ? entry.topicId : entry.topic;
    for (const request of entry.partitions) {
      const key = keyOf(topic, request.partition);
      const known = targets.get(key);
      if (known !== undefined) {
        known.request = request;
        continue;
      }
      targets.set(key, { key, topic, request, toldHighWatermark: -1, toldStableOffset: -1, toldLogStartOffset: -1 });
      session.sizeBytes += TARGET_BYTES + 2 * topic.length;
    }
  }
  for (const entry of changes.forgottenTopicsData) {
    const topic = topicsBy === 'id' ? entry.topicId : entry.topic;
    for (const partition of entry.partitions) {
      const known = targets.get(keyOf(topic, partition));
      if (known === undefined) continue;
      targets.delete(known.key);
      session.sizeBytes -= TARGET_BYTES + 2 * known.topic.length;
    }
  }
}

/** Cut just past the longest legal name, or one long name over many partitions would multiply in memory. */
function keyOf(topic: string, partition: number): string {
  return `${partition}/${topic.slice(0, 250)}`;
}
