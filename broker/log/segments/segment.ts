import type { FileSlice } from '../../host/disk.ts';
import {
  BatchFlag,
  baseOffsetOf,
  batchBytesOf,
  hasFlag,
  maxTimestampOf,
  NO_TIMESTAMP,
  nextOffsetOf,
  recordCountOf,
} from '../../protocol/records/batch-header.ts';
import { readMarker } from '../../protocol/records/marker.ts';
import { readAroundBadPages } from '../files/bad-pages.ts';
import { type SegmentSuffix, segmentFileName } from '../files/file-names.ts';
import { PooledFile } from '../files/open-files.ts';
import type { ReadLimits } from '../log.ts';
import type { LogHome } from '../volume.ts';
import { checkCrcs, DamageError, KnownDamageError, readMarkerAt, walkHeaders } from './batch-scan.ts';
import { type IndexSeals, SegmentIndex } from './segment-index.ts';
import { SegmentSlice } from './segment-slice.ts';
import { WarmRanges } from './warm-ranges.ts';

export const DEFAULT_INDEX_INTERVAL_BYTES = 4096;
const RECENT_BATCHES = 16;
const REBUILD_STEP_BYTES = 1024 * 1024;
/** What a segment keeps on the heap. The entries of its indexes lie outside, and have their own account. */
const SEGMENT_BYTES = 1200;
const NO_DAMAGE: readonly DamagedRange[] = [];

/** What a checkpoint keeps of a segment. */
export interface SegmentSummary {
  readonly baseOffset: number;
  readonly nextOffset: number;
  readonly sizeBytes: number;
  readonly firstTimestampMs: number;
  readonly maxTimestampMs: number;
  readonly createdAtMs: number;
  readonly appendedAtMs: number;
  readonly hasEmptyBatches: boolean;
  readonly abortedFrom?: number;
  readonly seals?: IndexSeals;
}

/** Between two batches. */
export interface Boundary {
  readonly offset: number;
  readonly position: number;
}

/** The bytes between two sound batches, which should have held the offsets between them. */
export interface DamagedRange {
  readonly from: Boundary;
  readonly to: Boundary;
}

/** For a run of segments that cannot be empty. */
export function endsOf(run: readonly Segment[]): { readonly first: Segment; readonly last: Segment } {
  const [first, last] = [run[0], run.at(-1)];
  if (first === undefined || last === undefined) throw new Error('a run of segments is empty');
  return { first, last };
}

/** One `.log` file and its indexes. Its batches cover every offset from `baseOffset` up to `nextOffset`. */
export class Segment {
  readonly home: LogHome;
  readonly baseOffset: number;
  readonly file: PooledFile;
  readonly warm: WarmRanges;
  readonly createdAtMs: number;
  nextOffset: number;
  sizeBytes = 0;
  firstTimestampMs = NO_TIMESTAMP;
  maxTimestampMs = NO_TIMESTAMP;
  appendedAtMs: number;
  /** Empty batches stand in for records that were compacted away or lost. */
  hasEmptyBatches = false;
  /** No transaction whose abort marker is here began before it. Undefined if there is none. */
  abortedFrom: number | undefined;
  /** What is known to await repair, in order. */
  damage = NO_DAMAGE;
  /** Rises whenever bytes are truncated, replaced or found damaged. A read that began at an earlier one is void. */
  revision = 0;
  /** The name of its file until it takes its place in the log. */
  draftName: string | undefined;
  /** A load finds its start by the index, and the read that follows needs it too, so it is not idle meanwhile. */
  loadsUnderWay = 0;
  #index: SegmentIndex | undefined;
  #chargedIndexBytes = 0;
  /** Set while the index files hold the index. */
  #seals: SegmentSummary['seals'];
  /** Where the newest batches begin, so that readers at the log's end need not search the file. */
  #recent: Boundary[] = [];
  /** Where recent reads ended, so that the reads which continue them need not search it either. */
  #readEnds: Boundary[] | undefined;
  #slices: Set<SegmentSlice> | undefined;

  constructor(home: LogHome, from: number | SegmentSummary) {
    this.home = home;
    this.file = new PooledFile(home.volume.openFiles, this);
    this.warm = new WarmRanges(home.volume.cacheAge);
    home.volume.host.memory.accounts.partitions.take(SEGMENT_BYTES);
    if (typeof from === 'number') {
      this.baseOffset = this.nextOffset = from;
      this.createdAtMs = this.appendedAtMs = home.volume.host.clock.wallMs();
      return;
    }
    this.baseOffset = from.baseOffset;
    this.nextOffset = from.nextOffset;
    this.sizeBytes = from.sizeBytes;
    this.firstTimestampMs = from.firstTimestampMs;
    this.maxTimestampMs = from.maxTimestampMs;
    this.createdAtMs = from.createdAtMs;
    this.appendedAtMs = from.appendedAtMs;
    this.hasEmptyBatches = from.hasEmptyBatches;
    this.abortedFrom = from.abortedFrom;
    this.#seals = from.seals;
  }

  get hasIndex(): boolean {
    return this.#index !== undefined;
  }

  /** Reads it on the loop if need be. Where there is time, await `loadIndex` first. */
  get index(): SegmentIndex {
    if (this.#index !== undefined) return this.#index;
    const steps = this.#indexSteps();
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
    }
  }

  path(suffix: SegmentSuffix): string {
    return `${this.home.path}/${this.draftName ?? segmentFileName(this.baseOffset, suffix)}`;
  }

  async loadIndex(purpose: 'for reads' | 'for appends' = 'for reads'): Promise<void> {
    const { revision } = this;
    if (this.#index !== undefined) return;
    for (const position of this.#indexSteps()) {
      await this.home.volume.scanner.withBuffer(this.file, REBUILD_STEP_BYTES, (into) =>
        readAroundBadPages(this.file, into, position),
      );
      if (this.#index !== undefined || revision !== this.revision) return;
    }
    if (purpose === 'for reads' && !this.file.isRetired) this.home.volume.indexMemory.noteLoadedForReads(this);
  }

  /** Accounts for a batch that is now at the end of the file. */
  note(header: Buffer, at: number, intervalBytes: number, wallMs: number): void {
    const { index, sizeBytes: position } = this;
    index.add(header, at, position, Math.max(intervalBytes, this.home.volume.indexMemory.minIntervalBytes));
    const marker = readMarker(header, at);
    if (marker?.commits === false && marker.firstOffset >= 0) {
      index.addAborted(marker, this.nextOffset);
      this.abortedFrom = Math.min(this.abortedFrom ?? marker.firstOffset, marker.firstOffset);
    }
    this.#chargeIndex();
    if (position === 0) this.firstTimestampMs = maxTimestampOf(header, at);
    this.#noteRecent({ offset: this.nextOffset, position });
    this.maxTimestampMs = index.maxTimestampMs;
    this.appendedAtMs = wallMs;
    this.hasEmptyBatches ||= recordCountOf(header, at) === 0;
    this.nextOffset = nextOffsetOf(header, at);
    this.sizeBytes += batchBytesOf(header, at);
    this.#seals = undefined;
  }

  /** Accounts for damage that is now at the end of the file, as far as that has been read. */
  noteDamaged(range: DamagedRange): void {
    this.#index = this.index;
    this.setDamage([...this.damage, range]);
    this.nextOffset = range.to.offset;
    this.sizeBytes = range.to.position;
    this.#seals = undefined;
  }

  /** Nothing is served before it has been checked again. */
  setDamage(ranges: readonly DamagedRange[]): void {
    this.damage = ranges;
    this.revision++;
    this.warm.cutTo(0);
    this.#recent = [];
    this.#readEnds = undefined;
  }

  damageAt(offset: number): DamagedRange | undefined {
    return this.damage.find(({ from, to }) => from.offset <= offset && offset < to.offset);
  }

  /** The start of the batch that holds the offset, or the segment's end. */
  boundaryAt(offset: number): Boundary {
    if (offset >= this.nextOffset) return { offset: this.nextOffset, position: this.sizeBytes };
    if (offset <= this.baseOffset) return { offset: this.baseOffset, position: 0 };
    const recent = this.#recentAt(offset);
    if (recent !== undefined) return recent;
    const damaged = this.damageAt(offset);
    if (damaged?.from.offset === offset) return damaged.from;
    if (damaged !== undefined) throw new KnownDamageError(`offset ${offset} is damaged`);
    let found = -1;
    const from = Math.max(this.index.floorOfOffset(offset), this.#soundFrom(offset));
    const position = walkHeaders(this.file, from, this.sizeBytes, (header, at) => {
      found = baseOffsetOf(header, at);
      return nextOffsetOf(header, at) <= offset;
    });
    if (found > offset || position >= this.sizeBytes) throw this.damageError(`lacks offset ${offset}`);
    return { offset: found, position };
  }

  /** The offset after the batch that ends at the position. */
  offsetAt(position: number): number {
    if (position >= this.sizeBytes) return this.nextOffset;
    const damaged = this.damage.findLast(({ from }) => from.position <= position);
    if (damaged?.from.position === position) return damaged.from.offset;
    let offset = this.baseOffset;
    const from = Math.max(this.index.floorOfPosition(position), damaged?.to.position ?? 0);
    walkHeaders(this.file, from, position + 1, (header, at) => {
      offset = baseOffsetOf(header, at);
      return true;
    });
    return offset;
  }

  /** At or before the batch that holds the offset, as far as memory tells. */
  floorOf(offset: number): number {
    if (offset >= this.nextOffset) return this.sizeBytes;
    return (
      this.#recentAt(offset)?.position ?? Math.max(this.#index?.floorOfOffset(offset) ?? 0, this.#soundFrom(offset))
    );
  }

  read(offset: number, limits: ReadLimits): FileSlice | 'cold' | undefined {
    if (this.#index === undefined || this.damageAt(offset) !== undefined) return 'cold';
    const floor = this.floorOf(offset);
    const warmEnd = this.warm.reach(floor);
    if (warmEnd === floor) return 'cold';
    const start = this.boundaryAt(offset).position;
    if (warmEnd <= start) return 'cold';
    const end = this.#endOfRead(start, Math.min(warmEnd, start + limits.maxBytes), limits);
    if (end === start) return undefined;
    this.#slices ??= new Set();
    return new SegmentSlice(this.file, start, end - start, this.#slices);
  }

  /** In memory. The caller cuts the file. */
  cutTo({ offset, position }: Boundary): void {
    const { index } = this;
    this.revision++;
    this.revokeSlices(position);
    this.warm.cutTo(position);
    this.#recent = [];
    this.#readEnds = undefined;
    this.#seals = undefined;
    this.nextOffset = offset;
    this.sizeBytes = position;
    this.damage = this.damage.filter(({ from }) => from.offset < offset);
    this.#cutIndex(index);
    // It is the last segment now.
    this.home.volume.indexMemory.forget(this);
  }

  revokeSlices(from: number, to = Number.POSITIVE_INFINITY): void {
    for (const slice of [...(this.#slices ?? [])])
      if (slice.position + slice.length > from && slice.position < to) slice.revoke();
  }

  /** Slices that are in flight stay good, unless their file was closed for want of descriptors. */
  retire(): void {
    this.revision++;
    if (this.file.isRetired) return;
    this.home.volume.host.memory.accounts.partitions.release(SEGMENT_BYTES);
    if (!this.file.isOpen) this.revokeSlices(0);
    this.file.retire();
    this.home.volume.indexMemory.forget(this);
    this.#chargeIndex();
  }

  /** A log's last segment keeps its index, which an append would have to read on the loop. */
  releaseIdleMemory(isLast: boolean): void {
    if (!this.warm.isEmpty || this.loadsUnderWay > 0 || this.damage.length > 0) return;
    if (this.#seals !== undefined && !isLast) {
      this.#index = undefined;
      this.home.volume.indexMemory.forget(this);
      this.#chargeIndex();
    }
    if (this.#recent.length > 0) this.#recent = [];
    this.#readEnds = undefined;
    if (this.#slices?.size === 0) this.#slices = undefined;
  }

  /** One read may need the aborted transactions of many segments, which must not push each other out. */
  dropIdleIndex(): void {
    if (this.abortedFrom === undefined) this.releaseIdleMemory(false);
  }

  /** Saves the indexes, and describes the segment as it was at the call, up to the boundary. */
  async summarize({ offset, position }: Boundary): Promise<SegmentSummary> {
    const { baseOffset, firstTimestampMs, maxTimestampMs, createdAtMs, appendedAtMs, sizeBytes, revision } = this;
    const { disk } = this.home.volume.host;
    const seals = this.#seals ?? (await this.index.save(disk, (suffix) => this.path(suffix)));
    if (sizeBytes === this.sizeBytes && revision === this.revision) this.#seals = seals;
    const times = { firstTimestampMs, maxTimestampMs, createdAtMs, appendedAtMs };
    return {
      baseOffset,
      nextOffset: offset,
      sizeBytes: position,
      ...times,
      hasEmptyBatches: this.hasEmptyBatches,
      abortedFrom: this.abortedFrom,
      seals,
    };
  }

  damageError(how: string): DamageError {
    return new DamageError(`${this.path('log')} ${how}`, this.file);
  }

  #chargeIndex(): void {
    const bytes = this.#index === undefined || this.file.isRetired ? 0 : this.#index.memoryBytes;
    if (bytes === this.#chargedIndexBytes) return;
    this.home.volume.indexMemory.charge(bytes - this.#chargedIndexBytes);
    this.#chargedIndexBytes = bytes;
  }

  /** Where the last known damage before the offset ends. */
  #soundFrom(offset: number): number {
    return this.damage.findLast(({ to }) => to.offset <= offset)?.to.position ?? 0;
  }

  #recentAt(offset: number): Boundary | undefined {
    const recent = this.#recent.findLast((boundary) => boundary.offset <= offset);
    return recent ?? this.#readEnds?.findLast((boundary) => boundary.offset === offset);
  }

  #noteRecent(boundary: Boundary): void {
    if (this.#recent.length === 0) this.#recent = [boundary];
    else if (this.#recent.push(boundary) > 2 * RECENT_BATCHES) this.#recent = this.#recent.slice(RECENT_BATCHES);
  }

  #noteReadEnd(boundary: Boundary): void {
    this.#readEnds ??= [];
    if (this.#readEnds.push(boundary) > RECENT_BATCHES) this.#readEnds.shift();
  }

  #endOfRead(start: number, maxPosition: number, { endOffset, atLeastOneBatch }: ReadLimits): number {
    const bound = this.#recentAt(endOffset) !== undefined || endOffset >= this.nextOffset;
    const offsetEnd = bound ? this.boundaryAt(endOffset).position : Number.POSITIVE_INFINITY;
    if (offsetEnd <= maxPosition) return Math.max(start, offsetEnd);
    const from = Math.max(
      start,
      Math.min(this.index.floorOfPosition(maxPosition), this.index.floorOfOffset(endOffset)),
    );
    return walkHeaders(this.file, from, Math.max(maxPosition, start + 1), (header, at, position) => {
      const fits = position + batchBytesOf(header, at) <= maxPosition || (position === start && atLeastOneBatch);
      if (!fits) this.#noteReadEnd({ offset: baseOffsetOf(header, at), position });
      return fits && nextOffsetOf(header, at) <= endOffset;
    });
  }

  /** Yields each position that it is about to read from. */
  *#indexSteps(): Generator<number, SegmentIndex> {
    const {
      host: { disk },
      indexMemory,
    } = this.home.volume;
    let index = new SegmentIndex(this.baseOffset);
    if (this.#seals !== undefined && index.load(disk, (suffix) => this.path(suffix), this.#seals)) {
      // The files may reach further than the checkpoint that sealed them.
      this.#cutIndex(index);
    } else {
      index = new SegmentIndex(this.baseOffset);
      for (let position = 0; position < this.sizeBytes; ) {
        yield position;
        const intervalBytes = Math.max(DEFAULT_INDEX_INTERVAL_BYTES, indexMemory.minIntervalBytes);
        position = this.#indexBatches(index, position, position + REBUILD_STEP_BYTES, intervalBytes);
      }
      for (let position = 0; position < this.sizeBytes && this.#changesAge(index); ) {
        yield position;
        position = checkCrcs(this.file, position, Math.min(position + REBUILD_STEP_BYTES, this.sizeBytes));
      }
      this.maxTimestampMs = index.maxTimestampMs;
      this.#seals = undefined;
    }
    this.#index = index;
    this.#chargeIndex();
    return index;
  }

  #cutIndex(index: SegmentIndex): void {
    index.cutTo(this.nextOffset);
    this.#indexBatches(index, index.lastPosition, this.sizeBytes, Number.POSITIVE_INFINITY);
    if (this.#changesAge(index)) checkCrcs(this.file, index.lastPosition, this.sizeBytes);
    this.maxTimestampMs = index.maxTimestampMs;
  }

  /** Retention deletes by that timestamp, so headers alone, which may be damaged, must not change it. */
  #changesAge(index: SegmentIndex): boolean {
    return index.maxTimestampMs !== this.maxTimestampMs;
  }

  #indexBatches(index: SegmentIndex, from: number, to: number, intervalBytes: number): number {
    return walkHeaders(this.file, from, Math.min(to, this.sizeBytes), (header, at, position) => {
      const nextOffset = nextOffsetOf(header, at);
      const isInside = nextOffset > this.baseOffset && nextOffset <= this.nextOffset;
      if (!isInside) throw this.damageError(`has a wrong offset at byte ${position}`);
      index.add(header, at, position, intervalBytes);
      const mayAbort = this.abortedFrom !== undefined && hasFlag(header, BatchFlag.control, at);
      const marker = mayAbort ? readMarkerAt(this.file, position) : undefined;
      if (marker?.commits === false && marker.firstOffset >= 0) index.addAborted(marker, nextOffset - 1);
      return true;
    });
  }
}
