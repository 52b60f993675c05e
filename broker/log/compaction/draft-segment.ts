import {
  BatchFlag,
  baseOffsetOf,
  batchBytesOf,
  hasFlag,
  leaderEpochOf,
  nextOffsetOf,
} from '../../protocol/records/batch-header.ts';
import { buildFiller, flagExpiry, hidesExpired, hidesMarker } from '../../protocol/records/filler.ts';
import { endsOf, Segment } from '../segments/segment.ts';
import type { LogHome } from '../volume.ts';
import { Scratch } from './scratch.ts';

const WRITE_BYTES = 256 * 1024;

/** Batches of one leader epoch that were dropped in a row. */
interface Gap {
  readonly baseOffset: number;
  readonly epoch: number;
  nextOffset: number;
  /** Where the last of them ends that had a tombstone or a marker expire, or `baseOffset`. */
  expiredOffset: number;
  hasMarker: boolean;
}

/** The segment that is to replace a run of others, while it is being written. */
export class DraftSegment {
  readonly segment: Segment;
  /** Where the last of its batches ends from which a tombstone or a marker has expired, or 0. */
  expiredOffset = 0;
  readonly #home: LogHome;
  readonly #intervalBytes: number;
  readonly #appendedAtMs: number;
  readonly #unwritten = new Scratch();
  #syncedBytes = 0;
  #gap: Gap | undefined;

  constructor(home: LogHome, replaced: readonly Segment[], intervalBytes: number, name: string) {
    const { first, last } = endsOf(replaced);
    this.segment = new Segment(home, first.baseOffset);
    this.segment.draftName = name;
    this.#home = home;
    this.#intervalBytes = intervalBytes;
    this.#appendedAtMs = last.appendedAtMs;
  }

  keep(batch: Buffer): void {
    this.#closeGap();
    this.#add(batch);
  }

  /** A filler never spans two leader epochs, so that they can still be told from the log alone. */
  drop(batch: Buffer): void {
    const epoch = leaderEpochOf(batch);
    if (this.#gap?.epoch !== epoch) this.#closeGap();
    const [baseOffset, nextOffset] = [baseOffsetOf(batch), nextOffsetOf(batch)];
    this.#gap ??= { baseOffset, epoch, nextOffset, expiredOffset: baseOffset, hasMarker: false };
    const isMarker = hasFlag(batch, BatchFlag.control) || hidesMarker(batch);
    this.#gap.nextOffset = nextOffset;
    this.#gap.hasMarker ||= isMarker;
    if (isMarker || hidesExpired(batch)) this.#gap.expiredOffset = nextOffset;
  }

  async syncIfDue(): Promise<void> {
    const { sizeBytes, file } = this.segment;
    if (sizeBytes - this.#syncedBytes < this.#home.volume.writeBehind.stepBytes) return;
    this.#syncedBytes = sizeBytes;
    await file.use().sync();
  }

  async finish(): Promise<void> {
    this.#closeGap();
    this.#write();
    await this.segment.file.use().truncate(this.segment.sizeBytes);
    await this.segment.file.use().sync();
  }

  /**
   * A follower whose log ends before a filler with the expiry flag must copy the partition anew. So that filler ends at
   * the last expired batch, and a second one covers the rest of the gap.
   */
  #closeGap(): void {
    if (this.#gap === undefined) return;
    const { baseOffset, expiredOffset, nextOffset, epoch, hasMarker } = this.#gap;
    this.#gap = undefined;
    if (baseOffset < expiredOffset) {
      const filler = buildFiller(baseOffset, expiredOffset, epoch, hasMarker ? 'marker' : 'records');
      flagExpiry(filler);
      this.#add(filler);
    }
    if (expiredOffset < nextOffset) this.#add(buildFiller(expiredOffset, nextOffset, epoch, 'records'));
  }

  #add(batch: Buffer): void {
    if (hidesExpired(batch)) this.expiredOffset = nextOffsetOf(batch);
    if (this.#unwritten.add(batch).length >= WRITE_BYTES) this.#write();
  }

  #write(): void {
    const { segment } = this;
    const { bytes } = this.#unwritten;
    segment.file.use().write(bytes, segment.sizeBytes);
    this.#home.volume.space.count(bytes.length);
    for (let at = 0; at < bytes.length; at += batchBytesOf(bytes, at)) {
      segment.note(bytes, at, this.#intervalBytes, this.#appendedAtMs);
    }
    this.#unwritten.clear();
  }
}
