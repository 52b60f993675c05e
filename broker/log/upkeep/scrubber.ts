import type { Clock } from '../../host/clock.ts';
import type { LogId } from '../log.ts';
import type { PartitionLog } from '../partition-log.ts';

const PASS_EVERY_MS = 7 * 24 * 3600 * 1000;
const STEP_BYTES = 1024 * 1024;
/** What a visit to a log costs, however little it holds. */
const MIN_STEP_BYTES = 16 * 1024;

/** Reads every log now and then, slowly, so that damage is found while other replicas can still repair it. */
export class Scrubber {
  readonly #clock: Clock;
  readonly #bytesPerSecond: number;
  readonly #logs: () => PartitionLog[];
  #left: { log: PartitionLog; offset: number; endOffset: number }[] = [];
  /** Logs that failed during the pass. A recovery does not read all that the scrubber would. */
  #failed: LogId[] = [];
  #passStartedMs = Number.NEGATIVE_INFINITY;
  #budgetBytes = 0;
  #tickedMs: number;
  #working = false;

  constructor(clock: Clock, bytesPerSecond: number, logs: () => PartitionLog[]) {
    this.#clock = clock;
    this.#bytesPerSecond = bytesPerSecond;
    this.#logs = logs;
    this.#tickedMs = clock.nowMs();
  }

  tick(): void {
    const nowMs = this.#clock.nowMs();
    const earnedBytes = (this.#bytesPerSecond * (nowMs - this.#tickedMs)) / 1000;
    this.#budgetBytes = Math.min(this.#budgetBytes + earnedBytes, this.#bytesPerSecond);
    this.#tickedMs = nowMs;
    if (this.#left.length === 0 && nowMs - this.#passStartedMs >= PASS_EVERY_MS && this.#bytesPerSecond > 0) {
      this.#passStartedMs = nowMs;
      const filled = this.#logs().filter((log) => log.sizeBytes > 0);
      const smallestLast = filled.sort((a, b) => b.sizeBytes - a.sizeBytes);
      this.#left = smallestLast.map((log) => ({ log, offset: 0, endOffset: log.endOffset }));
    }
    if (this.#failed.length > 0) this.#takeUpReopened();
    if (!this.#working) void this.#work();
  }

  #takeUpReopened(): void {
    const logs = this.#logs();
    this.#failed = this.#failed.filter(({ topicId, partition }) => {
      const log = logs.find(({ id }) => id.topicId === topicId && id.partition === partition);
      if (log?.failed === false) this.#left.unshift({ log, offset: 0, endOffset: log.endOffset });
      return log?.failed;
    });
  }

  async #work(): Promise<void> {
    this.#working = true;
    for (let next = this.#left.at(-1); next !== undefined && this.#budgetBytes > 0; next = this.#left.at(-1)) {
      const step = await next.log.reader.scrub(next.offset, STEP_BYTES);
      this.#budgetBytes -= Math.max(step?.bytes ?? 0, MIN_STEP_BYTES);
      if (step === undefined && next.log.failed) this.#failed.push(next.log.id);
      if (step === undefined || step.nextOffset >= next.endOffset) this.#left.pop();
      else next.offset = step.nextOffset;
    }
    this.#working = false;
  }
}
