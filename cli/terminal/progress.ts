import { bar } from './style.ts';

const BAR_WIDTH = 24;
const LOG_EVERY_MS = 5000;

/** One line on standard error: redrawn on a terminal, and elsewhere repeated now and then. */
export class ProgressLine {
  #loggedMs = Number.NEGATIVE_INFINITY;

  update(fraction: number, detail: string): void {
    const percent = `${Math.floor(fraction * 100)}%`.padStart(4);
    if (process.stderr.isTTY) {
      // A line that wraps could not be redrawn.
      const room = Math.max(0, (process.stderr.columns || 80) - BAR_WIDTH - 8);
      process.stderr.write(`\r${bar(fraction, BAR_WIDTH)} ${percent}  ${detail.slice(0, room)}\x1b[K`);
    } else if (performance.now() - this.#loggedMs >= LOG_EVERY_MS) {
      this.#loggedMs = performance.now();
      process.stderr.write(`${percent}  ${detail}\n`);
    }
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
