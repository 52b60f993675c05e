// How far clients have fetched. Nothing else tells whether a group that commits no offsets gets anywhere.
import type { Account } from '../host/budget.ts';
import type { Clock } from '../host/clock.ts';

/** A client that has fetched onward for this long did not fail on the record at which it began. */
const LONG_PASS_MS = 30_000;
/** A client that is back within this time was not at rest. Kubernetes restarts a crashing container within 5 minutes. */
const MAX_PAUSE_MS = 600_000;
/** With its place in the map. */
const TRAIL_BYTES = 320;
/** Of the reserved part of the account. */
const MAX_SHARE = 0.25;
const SWEPT_AT_ONCE = 4;
/** Such numbers are not allocated. */
const SMALL_INTEGER = 0x3fffffff;

/** One connection of a consumer. */
export interface Reader {
  /** From `readerHashOf`. */
  readonly readerHash: number;
  /** A later connection has a greater one. */
  readonly connectionNumber: number;
}

interface TrailedPartition {
  /** From `FetchTrails.nextNumber`. */
  readonly trailNumber: number;
  readonly leaderEpoch: number;
  readonly log: { readonly startOffset: number; readonly highWatermark: number };
}

/** A fetch names no group, so a member is known by its client id and its address. */
export function readerHashOf(clientId: string, address: string): number {
  return hashOf(address, hashOf(clientId, 0));
}

/** One client's fetches of one partition. A *pass* begins whenever it goes back for records that it was sent before. */
export class FetchTrail {
  readonly partitionNumber: number;
  leaderEpoch = 0;
  /** What it last asked for, and when. */
  askedOffset = 0;
  askedAtMs = 0;
  /** It was told to fetch from a follower, and has not been sent records since. */
  isRedirected = false;
  /** Where the last records that it was sent began, and where the log ended then. */
  sentOffset = Number.POSITIVE_INFINITY;
  sentEndOffset = 0;
  /** When it was last sent the log's first record. */
  startSentAtMs = Number.NEGATIVE_INFINITY;
  /** Where the latest pass began, and when. */
  passOffset = -1;
  passAtMs = 0;
  /** How many short passes in a row began there, and when the first did. */
  passes = 0;
  firstPassAtMs = 0;
  /** Whether any of them asked for what follows the last record. */
  hasReachedEnd = false;
  #onwardAtMs = 0;
  #connectionNumber = 0;

  constructor(partitionNumber: number) {
    this.partitionNumber = partitionNumber;
  }

  get isPassShort(): boolean {
    return this.passes > 0 && this.#onwardAtMs - this.passAtMs < LONG_PASS_MS;
  }

  noteAsked({ connectionNumber }: Reader, offset: number, nowMs: number): void {
    // An earlier connection is still in use, so several consumers go by this name, and their offsets make no passes.
    if (connectionNumber < this.#connectionNumber) this.passes = 0;
    else this.#connectionNumber = connectionNumber;
    this.askedOffset = offset;
    this.askedAtMs = nowMs;
    if (offset <= this.passOffset) return;
    this.#onwardAtMs = nowMs;
    this.hasReachedEnd ||= offset >= this.sentEndOffset;
  }

  noteSent({ log }: TrailedPartition, offset: number, nowMs: number): void {
    if (offset <= log.startOffset) this.startSentAtMs = nowMs;
    if (offset <= this.sentOffset) this.#beginPass(offset, nowMs);
    this.sentOffset = offset;
    this.sentEndOffset = log.highWatermark;
    this.isRedirected = false;
  }

  #beginPass(offset: number, nowMs: number): void {
    if (offset !== this.passOffset || !this.isPassShort || nowMs - this.passAtMs > MAX_PAUSE_MS) {
      this.passes = 0;
      this.firstPassAtMs = nowMs;
      this.hasReachedEnd = false;
    }
    this.passes++;
    this.passOffset = offset;
    this.passAtMs = this.#onwardAtMs = nowMs;
  }
}

/**
 * The trails of all of a broker's replicas. A client gets one when it is first sent records of a partition. If there is no
 * room, it gets none, and without a trail no group is blamed.
 */
export class FetchTrails {
  readonly #clock: Clock;
  readonly #account: Account;
  readonly #trails = new Map<number, FetchTrail>();
  #sweep: Iterator<[number, FetchTrail]> | undefined;
  #lastNumber = 0;

  constructor(clock: Clock, account: Account) {
    this.#clock = clock;
    this.#account = account;
  }

  nextNumber(): number {
    return ++this.#lastNumber;
  }

  find(partition: TrailedPartition, readerHash: number): FetchTrail | undefined {
    const trail = this.#trails.get(keyOf(partition, readerHash));
    return trail?.partitionNumber === partition.trailNumber ? trail : undefined;
  }

  noteAsked(partition: TrailedPartition, reader: Reader, offset: number): void {
    const trail = this.find(partition, reader.readerHash);
    if (trail === undefined) return;
    trail.leaderEpoch = partition.leaderEpoch;
    trail.noteAsked(reader, offset, this.#clock.wallMs());
  }

  noteSent(partition: TrailedPartition, reader: Reader, offset: number): void {
    this.#open(partition, reader, offset)?.noteSent(partition, offset, this.#clock.wallMs());
  }

  noteRedirected(partition: TrailedPartition, reader: Reader, offset: number): void {
    const trail = this.#open(partition, reader, offset);
    if (trail !== undefined) trail.isRedirected = true;
  }

  #open(partition: TrailedPartition, reader: Reader, offset: number): FetchTrail | undefined {
    const known = this.find(partition, reader.readerHash);
    if (known !== undefined) return known;
    const key = keyOf(partition, reader.readerHash);
    if (this.#trails.has(key) || !this.#takeRoom()) return undefined;
    const trail = new FetchTrail(partition.trailNumber);
    this.#trails.set(key, trail);
    this.noteAsked(partition, reader, offset);
    return trail;
  }

  #takeRoom(): boolean {
    const account = this.#account;
    const fits = (this.#trails.size + 1) * TRAIL_BYTES <= MAX_SHARE * account.reserved && account.room >= TRAIL_BYTES;
    if (fits) account.take(TRAIL_BYTES);
    return fits || this.#dropOneAtRest();
  }

  #dropOneAtRest(): boolean {
    const restsSinceMs = this.#clock.wallMs() - MAX_PAUSE_MS;
    this.#sweep ??= this.#trails.entries();
    for (let count = 0; count < SWEPT_AT_ONCE; count++) {
      const next = this.#sweep.next();
      if (next.done) {
        this.#sweep = undefined;
        return false;
      }
      if (next.value[1].askedAtMs < restsSinceMs) return this.#trails.delete(next.value[0]);
    }
    return false;
  }
}

function keyOf({ trailNumber }: TrailedPartition, readerHash: number): number {
  return (readerHash + trailNumber) & SMALL_INTEGER;
}

/** FNV-1a, since a call into a library would copy the text for each fetch. */
function hashOf(text: string, seed: number): number {
  let hash = seed ^ 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash & SMALL_INTEGER;
}
