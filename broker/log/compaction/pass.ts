import { batchBytesOf, nextOffsetOf, producerIdOf, recordCountOf } from '../../protocol/records/batch-header.ts';
import type { RecordCursor } from '../../protocol/records/record-cursor.ts';
import type { Checkpointer } from '../checkpointer.ts';
import { isOutOfSpace, unlessOutOfSpace } from '../disk-space.ts';
import { DRAFT_FILE } from '../file-names.ts';
import type { LogConfig } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { LogFiles } from '../log-files.ts';
import type { LogTasks } from '../log-tasks.ts';
import type { Segment } from '../segment.ts';
import { rollIfThereIsSpace } from '../writing.ts';
import { RecordWalker } from './batch-records.ts';
import { afterPass, tombstoneHorizon } from './cleaning-state.ts';
import { DraftSegment } from './draft-segment.ts';
import { isPastMaxLag, runsOf, segmentsToCompact } from './due.ts';
import { KeyMap } from './key-map.ts';

const READ_BYTES = 256 * 1024;

export interface CompactedLog {
  readonly content: LogContent;
  readonly files: LogFiles;
  readonly config: LogConfig;
  readonly tasks: LogTasks;
  readonly checkpointer: Checkpointer;
}

export async function compactIfDue(log: CompactedLog, maxMapBytes: number): Promise<void> {
  const { content, config, files } = log;
  const wallMs = files.home.volume.host.clock.wallMs();
  const active = content.segments.at(-1);
  if (active !== undefined && isPastMaxLag(active, config, wallMs)) rollIfThereIsSpace(content, files);
  const segments = segmentsToCompact(content, config, wallMs);
  if (segments.length > 0) await new CompactionPass(log, segments, maxMapBytes).run();
}

/** The log was truncated, closed or cut by retention under the pass. What it had finished stays. */
class Abandoned extends Error {}

/** Notes the latest offset of each key that is new since the last pass, then rewrites the segments without the rest. */
class CompactionPass {
  readonly #log: CompactedLog;
  readonly #segments: readonly Segment[];
  readonly #walker: RecordWalker;
  readonly #keys: KeyMap;
  readonly #rewinds: number;
  readonly #horizon: number;
  readonly #cleanOffset: number;
  #endOffset: number;
  #sawTombstones = false;

  constructor(log: CompactedLog, segments: readonly Segment[], maxMapBytes: number) {
    const { clock } = log.files.home.volume.host;
    const { cleaning, rewinds } = log.content;
    this.#log = log;
    this.#segments = segments;
    this.#walker = new RecordWalker(() => new Promise((resolve) => clock.soon(resolve)));
    this.#rewinds = rewinds;
    this.#horizon = tombstoneHorizon(cleaning, log.config['delete.retention.ms'], clock.wallMs());
    this.#cleanOffset = Math.max(cleaning.cleanOffset, segments[0]?.baseOffset ?? 0);
    this.#endOffset = Math.max(this.#cleanOffset, segments.at(-1)?.nextOffset ?? 0);
    this.#keys = new KeyMap(this.#endOffset - this.#cleanOffset, maxMapBytes);
  }

  async run(): Promise<void> {
    const { content, files, config } = this.#log;
    try {
      await this.#mapKeys();
      const reached = this.#segments.filter(({ baseOffset }) => baseOffset < this.#endOffset);
      for (const run of runsOf(reached, config)) await this.#rewrite(run);
      await this.#exclusively(async () => {
        if (content.rewinds !== this.#rewinds) return;
        const wallMs = files.home.volume.host.clock.wallMs();
        const pass = { endOffset: this.#endOffset, horizon: this.#horizon, sawTombstones: this.#sawTombstones, wallMs };
        content.cleaning = afterPass(content.cleaning, pass);
      });
    } catch (error) {
      if (!(error instanceof Abandoned) && !isOutOfSpace(error)) throw error;
      if (this.#log.tasks.isUsable) await files.unlink([DRAFT_FILE]);
    }
  }

  /** If the map fills up, the pass ends there. */
  async #mapKeys(): Promise<void> {
    const note = (record: RecordCursor, offset: number): void => {
      const key = record.key();
      if (key === null || offset < this.#cleanOffset || offset >= this.#endOffset) return;
      if (this.#keys.put(key, offset)) this.#sawTombstones ||= record.valueLength < 0;
      else this.#endOffset = offset;
    };
    for (const segment of this.#segments.filter(({ nextOffset }) => nextOffset > this.#cleanOffset)) {
      for await (const batch of this.#batchesOf(segment)) {
        if (nextOffsetOf(batch) > this.#cleanOffset) await this.#walker.walk(batch, note);
        if (nextOffsetOf(batch) > this.#endOffset) return;
      }
    }
  }

  readonly #keeps = (record: RecordCursor, offset: number): boolean => {
    if (offset >= this.#endOffset) return true;
    const key = record.key();
    if (key === null || offset < this.#keys.latest(key)) return false;
    return record.valueLength >= 0 || offset >= this.#horizon;
  };

  async #rewrite(run: readonly Segment[]): Promise<void> {
    const { content, files, config } = this.#log;
    const draft = new DraftSegment(files.home, run, config['index.interval.bytes']);
    try {
      for (const segment of run) {
        for await (const batch of this.#batchesOf(segment)) {
          const filtered = await this.#walker.filter(batch, this.#keeps);
          // A producer's last batch tells a replica that reads the log which sequence is next.
          const isNeeded =
            recordCountOf(filtered) > 0 || content.producers.endOf(producerIdOf(batch)) === nextOffsetOf(batch);
          if (isNeeded) draft.keep(filtered);
          else draft.drop(batch);
        }
      }
      await draft.finish();
      await this.#exclusively(() => this.#swap(run, draft.segment));
      if (!content.segments.includes(draft.segment)) throw new Abandoned();
    } catch (error) {
      draft.segment.retire();
      throw error;
    }
  }

  /** The rename is the step that counts. Recovery then removes any segment that the new one covers. */
  async #swap(run: readonly Segment[], replacement: Segment): Promise<void> {
    const { content, files } = this.#log;
    if (!this.#isCurrent(run)) return;
    // The records that supersede others must be as durable as those were.
    await files.sync();
    await files.voidCheckpoint(content.segments[0]?.baseOffset ?? 0, content.startOffset);
    if (!this.#isCurrent(run)) return;
    const { disk } = files.home.volume.host;
    const draftPath = replacement.path('log');
    replacement.draftName = undefined;
    disk.rename(draftPath, replacement.path('log'));
    content.segments.splice(content.indexOf(replacement.baseOffset), run.length, replacement);
    files.forget(run);
    await disk.syncDirectory(files.home.path);
    await files.removeSegments(run.slice(1));
  }

  /** Runs a change of files while no other does, and then takes a checkpoint. */
  async #exclusively(change: () => Promise<void>): Promise<void> {
    const { tasks, checkpointer } = this.#log;
    await tasks.enqueue(() => change().catch(unlessOutOfSpace));
    checkpointer.noteRewritten();
    await checkpointer.take();
  }

  #isCurrent(segments: readonly Segment[]): boolean {
    const { content } = this.#log;
    const isPresent = (segment: Segment): boolean => content.segments[content.indexOf(segment.baseOffset)] === segment;
    return this.#log.tasks.isUsable && content.rewinds === this.#rewinds && segments.every(isPresent);
  }

  async *#batchesOf(segment: Segment): AsyncGenerator<Buffer> {
    for (let from = 0; from < segment.sizeBytes; ) {
      if (!this.#isCurrent([segment]) || !this.#log.files.home.volume.space.hasSpace) throw new Abandoned();
      const batches: Buffer[] = [];
      const start = from;
      const end = await segment.scan(start, (bytes, at, position) => {
        if (position - start >= READ_BYTES) return false;
        batches.push(Buffer.from(bytes.subarray(at, at + batchBytesOf(bytes, at))));
        return true;
      });
      if (end === undefined) throw new Abandoned();
      from = end;
      yield* batches;
    }
  }
}
