import {
  BatchFlag,
  baseOffsetOf,
  batchBytesOf,
  hasFlag,
  leaderEpochOf,
  nextOffsetOf,
} from '../../protocol/records/batch-header.ts';
import { buildFiller, hidesMarker } from '../../protocol/records/filler.ts';
import { DRAFT_FILE } from '../file-names.ts';
import { Segment } from '../segment.ts';
import type { LogHome } from '../volume.ts';
import { Scratch } from './scratch.ts';

const WRITE_BYTES = 256 * 1024;

/** The segment that is to replace a run of others, while it is being written. */
export class DraftSegment {
  readonly segment: Segment;
  readonly #home: LogHome;
  readonly #intervalBytes: number;
  readonly #appendedAtMs: number;
  readonly #unwritten = new Scratch();
  #syncedBytes = 0;
  #gap: { baseOffset: number; nextOffset: number; epoch: number; hasMarker: boolean } | undefined;

  constructor(home: LogHome, replaced: readonly Segment[], intervalBytes: number) {
    this.segment = new Segment(home, replaced[0]?.baseOffset ?? 0);
    this.segment.draftName = DRAFT_FILE;
    this.#home = home;
    this.#intervalBytes = intervalBytes;
    this.#appendedAtMs = replaced.at(-1)?.appendedAtMs ?? 0;
  }

  keep(batch: Buffer): void {
    this.#closeGap();
    this.#add(batch);
  }

  /** A filler never spans two leader epochs, so that they can still be told from the log alone. */
  drop(batch: Buffer): void {
    const epoch = leaderEpochOf(batch);
    if (this.#gap?.epoch !== epoch) this.#closeGap();
    const hasMarker = this.#gap?.hasMarker === true || hasFlag(batch, BatchFlag.control) || hidesMarker(batch);
    this.#gap = {
      baseOffset: this.#gap?.baseOffset ?? baseOffsetOf(batch),
      nextOffset: nextOffsetOf(batch),
      epoch,
      hasMarker,
    };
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

  #closeGap(): void {
    const gap = this.#gap;
    if (gap !== undefined) this.#add(buildFiller(gap.baseOffset, gap.nextOffset, gap.epoch, gap.hasMarker));
    this.#gap = undefined;
  }

  #add(batch: Buffer): void {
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
