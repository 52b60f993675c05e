import { expect } from 'vitest';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { BatchFlag } from '../../../broker/protocol/records/batch-header.ts';
import { committedRecords, type ReadRecord } from '../../support/batches.ts';
import type { Bench } from './bench.ts';

type Event = { producerId: number; key: string; value: string } | { producerId: number; commits: boolean };

/** A log of one record to a batch, beside a list of what was written to it. */
export class Twin {
  readonly bench: Bench;
  readonly events: Event[] = [];
  #decisions = 0;

  constructor(bench: Bench) {
    this.bench = bench;
  }

  write(producerId: number, key = 'key', value = `value ${this.events.length}`): void {
    const baseSequence = this.events.filter((event) => event.producerId === producerId && 'key' in event).length;
    const producer = producerId < 0 ? {} : { producerId, baseSequence, flags: BatchFlag.transactional };
    const batch = buildBatch({ records: [{ key, value, timestampMs: this.bench.scheduler.wallMs }], ...producer });
    expect(this.bench.log.appendAsLeader(batch, 0).ok).toBe(true);
    this.events.push({ producerId, key, value });
  }

  end(producerId: number, commits: boolean): void {
    const ending = { producerId, producerEpoch: 0, commits, decidedAt: [0, ++this.#decisions] as const };
    expect(this.bench.log.appendMarker(ending, 0).ok).toBe(true);
    this.events.push({ producerId, commits });
  }

  step(): void {
    const { dice } = this.bench;
    const producerId = dice.int(-1, 3);
    if (producerId >= 0 && dice.chance(0.35)) this.end(producerId, dice.chance(0.5));
    else this.write(producerId, `k${dice.int(0, 9)}`);
  }

  /** True if the record is committed, false if it is aborted, and undefined if no marker before `end` says. */
  fateOf(offset: number, end: number): boolean | undefined {
    const { producerId } = this.events[offset];
    if (producerId < 0) return true;
    const marker = this.events
      .slice(offset, end)
      .find((event) => event.producerId === producerId && 'commits' in event);
    return marker && 'commits' in marker ? marker.commits : undefined;
  }

  expectedStableOffset(highWatermark: number): number {
    const open = this.events.findIndex(
      (_, offset) => offset < highWatermark && this.fateOf(offset, highWatermark) === undefined,
    );
    return open < 0 ? highWatermark : open;
  }

  expectedRecords(from: number): { offset: number; key: string; value: string }[] {
    const { stableOffset, highWatermark } = this.bench.log;
    return this.events.flatMap((event, offset) =>
      'key' in event && offset >= from && offset < stableOffset && this.fateOf(offset, highWatermark)
        ? { offset, key: event.key, value: event.value }
        : [],
    );
  }

  async readCommitted(from = 0): Promise<Pick<ReadRecord, 'offset' | 'key' | 'value'>[]> {
    const { log, dice } = this.bench;
    const records: ReadRecord[] = [];
    for (let offset = from; ; ) {
      const limits = { endOffset: log.stableOffset, maxBytes: dice.pick([1, 300, 5000]), atLeastOneBatch: true };
      const read = log.read(offset, { ...limits, listsAborted: true });
      if (read.kind === 'cold') await this.bench.load(read);
      else if (read.kind !== 'ready') return records.map(({ offset, key, value }) => ({ offset, key, value }));
      else {
        const bytes = Buffer.alloc(read.slice.length);
        read.slice.file.read(bytes, read.slice.position);
        read.slice.release();
        const sorted = committedRecords(bytes, read.aborted);
        records.push(...sorted.records);
        offset = sorted.nextOffset as number;
      }
    }
  }

  /** Large enough to start a segment, so that all before it can be compacted. */
  async compact(): Promise<void> {
    this.write(-1, 'roll', 'x'.repeat(1000));
    this.bench.log.raiseHighWatermark(this.bench.log.endOffset);
    await this.bench.scheduler.run(2500);
  }

  async markerOffsets(): Promise<number[]> {
    return (await this.bench.records()).flatMap(({ key, offset }) => (key?.startsWith('\0') ? offset : []));
  }
}
