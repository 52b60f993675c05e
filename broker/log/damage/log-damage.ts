import { sleep } from '../../host/clock.ts';
import { RetiredFileError } from '../files/open-files.ts';
import type { OffsetRange } from '../log.ts';
import { DamageError, KnownDamageError } from '../segments/batch-scan.ts';
import type { DamagedRange, Segment } from '../segments/segment.ts';
import { checkSegment } from '../segments/segment-scan.ts';
import { answerCopy } from './answer-copy.ts';
import type { CopyAnswer, CopyQuestion, CopySource, Soundness } from './copies.ts';
import { surveySegment } from './find-damage.ts';
import { type RepairedLog, SegmentRepair } from './segment-repair.ts';

/** A reader that has come to damage tries again after this long, so that the rest of its fetch is not held up. */
const READER_WAIT_MS = 50;
const MAX_ATTEMPTS = 40;
const CHECK_STEP_BYTES = 1024 * 1024;
const CHECK_HOLDS_MS = 60_000;

/**
 * Keeps a log in service while parts of it are damaged. A failed read makes it find out which ranges of that segment
 * are. Readers wait at those, and all else goes on, until `repair` has replaced them.
 */
export class LogDamage {
  readonly #log: RepairedLog;
  #surveys: Map<Segment, Promise<void>> | undefined;
  #checkedAtMs = Number.NEGATIVE_INFINITY;
  #isChecking = false;

  constructor(log: RepairedLog) {
    this.#log = log;
  }

  get ranges(): OffsetRange[] {
    const { segments, startOffset } = this.#log.content;
    return segments
      .flatMap(({ damage }) => damage)
      .flatMap(({ from, to }) => (to.offset > startOffset ? { firstOffset: from.offset, nextOffset: to.offset } : []));
  }

  /** For work that only reads. Undefined if it failed, by which time it is worth trying again. */
  async guard<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return this.#log.tasks.isUsable ? await work() : undefined;
    } catch (error) {
      await this.notice(error);
      return undefined;
    }
  }

  /** Like `guard`, but gives a repair some time. Undefined if that is not enough, or the log has failed. */
  async retry<Result>(work: () => Promise<Result>): Promise<{ readonly result: Result } | undefined> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const done = await this.guard(async () => ({ result: await work() }));
      if (done !== undefined) return done;
    }
    return undefined;
  }

  /**
   * Resolves when the read that threw is worth trying again. An error fails the log, unless it comes from a segment's
   * damage or removal.
   */
  notice(error: unknown): Promise<void> {
    const { content, files, tasks } = this.#log;
    if (error instanceof RetiredFileError) return Promise.resolve();
    if (error instanceof KnownDamageError) return sleep(files.home.volume.host.clock, READER_WAIT_MS);
    const file = error instanceof DamageError ? error.file : undefined;
    const segment = content.segments.find((each) => each.file === file);
    // Without its index, nobody knows which transactions the damaged bytes aborted. That takes a recovery.
    if (segment?.hasIndex && content.unfinished === undefined) return this.#survey(segment, error);
    if (!file?.isRetired) tasks.fail(error);
    return Promise.resolve();
  }

  /** What this log has of a range that is damaged on another replica. */
  async copy(question: CopyQuestion): Promise<CopyAnswer> {
    const { content, tasks } = this.#log;
    const answer =
      tasks.pendingTruncations > 0
        ? undefined
        : await this.guard(() => answerCopy(content, question, () => this.soundness()));
    return answer ?? { kind: 'unknown' };
  }

  /** Replaces what it can. One call at a time. */
  async repair(source: CopySource): Promise<void> {
    const { content } = this.#log;
    const damaged = content.segments.filter(({ damage }) => damage.length > 0);
    const repairs = damaged.map((segment) => new SegmentRepair(this.#log, segment, source));
    for (const repair of repairs) {
      const cutAt = await this.guard(() => repair.overwrite());
      if (cutAt !== undefined) return this.#log.cutWhenReopened(cutAt);
    }
    // What stands in for a loss depends on the transaction markers after it.
    for (const repair of repairs.toReversed()) await this.guard(() => repair.rewrite());
  }

  soundness(): Soundness {
    const { content, files } = this.#log;
    if (content.isDamaged || content.unfinished !== undefined) return 'damaged';
    if (files.home.volume.host.clock.nowMs() - this.#checkedAtMs <= CHECK_HOLDS_MS) return 'sound';
    if (!this.#isChecking) void this.#checkAll();
    return 'being checked';
  }

  async #checkAll(): Promise<void> {
    const { content, files, tasks } = this.#log;
    const { endOffset } = content;
    this.#isChecking = true;
    for (let offset = content.localStartOffset; tasks.isUsable && !content.isDamaged; ) {
      const from = Math.max(offset, content.localStartOffset);
      const segment = content.segments[content.indexOf(from)];
      if (segment === undefined || from >= Math.min(endOffset, content.endOffset)) {
        this.#checkedAtMs = files.home.volume.host.clock.nowMs();
        break;
      }
      offset =
        (await this.guard(() => checkSegment(segment, from, CHECK_STEP_BYTES, content.epochs)))?.nextOffset ?? from;
    }
    this.#isChecking = false;
  }

  #survey(segment: Segment, error: unknown): Promise<void> {
    this.#surveys ??= new Map();
    let survey = this.#surveys.get(segment);
    if (survey === undefined) {
      survey = this.#log.tasks
        .guard(() => this.#locate(segment, error))
        .then(() => void this.#surveys?.delete(segment));
      this.#surveys.set(segment, survey);
    }
    return survey;
  }

  async #locate(segment: Segment, error: unknown): Promise<void> {
    const { content, files, onDamage } = this.#log;
    const { scanner, host } = files.home.volume;
    const { revision } = segment;
    const ranges = await surveySegment(scanner, segment, content.epochs).catch((cause): DamagedRange[] => {
      if (revision === segment.revision) throw cause;
      return [];
    });
    if (revision !== segment.revision) return;
    // The batches are as they were, so what is known about them must be wrong.
    if (JSON.stringify(ranges) === JSON.stringify(segment.damage)) throw error;
    segment.setDamage(ranges);
    const offsets = ranges.slice(0, 10).map(({ from, to }) => `${from.offset}-${to.offset - 1}`);
    host.logger.error({ path: segment.path('log'), ranges: ranges.length, offsets }, 'a segment is damaged');
    onDamage();
  }
}
