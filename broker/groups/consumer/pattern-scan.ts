import { compilePattern } from '../../coordination/pattern.ts';
import type { StateBudget } from '../../coordination/state-budget.ts';
import { LayeredMap } from '../../metadata/layered-map.ts';
import type { ScanQueue } from '../scan-queue.ts';

type TopicNames = ReadonlyMap<string, string>;

/** A few milliseconds of matching at worst. */
const STEPS_PER_TURN = 200_000;
/** A place in a set that has just grown. The name itself belongs to the image. */
const FOUND_NAME_BYTES = 48;

/** The topics whose names match one regular expression. Each name is tried once. */
export class PatternScan {
  readonly #pattern: string;
  readonly #queue: ScanQueue;
  readonly #budget: StateBudget;
  /** The last scan, if there was no room for its result. It is run again once there is, or the topics change. */
  #dropped: { readonly names: TopicNames; readonly growthBytes: number } | undefined;
  #scanned: TopicNames | undefined;
  #found: ReadonlySet<string> | undefined;
  #state: 'idle' | 'scanning' | 'stopped' = 'idle';

  constructor(pattern: string, queue: ScanQueue, budget: StateBudget) {
    this.#pattern = pattern;
    this.#queue = queue;
    this.#budget = budget;
  }

  get lacksMemory(): boolean {
    return this.#dropped !== undefined;
  }

  /** The result of the last scan that was kept, if any. It is the same object for as long as it holds. */
  among(names: TopicNames): ReadonlySet<string> | undefined {
    const wouldBeDroppedAgain = names === this.#dropped?.names && !this.#budget.admits(this.#dropped.growthBytes);
    if (this.#state === 'idle' && names !== this.#scanned && !wouldBeDroppedAgain) {
      this.#state = 'scanning';
      this.#queue.add(this.#scan(names));
    }
    return this.#found;
  }

  stop(): void {
    this.#state = 'stopped';
    this.#budget.usedBytes -= FOUND_NAME_BYTES * (this.#found?.size ?? 0);
    this.#found = undefined;
  }

  *#scan(names: TopicNames): Generator<void> {
    const found = new Set([...(this.#found ?? [])].filter((name) => names.has(name)));
    const keptCount = found.size;
    const changes = LayeredMap.changes(this.#scanned ?? new Map(), names);
    const untried = [...changes].flatMap(([name, { before }]) => (before === undefined ? name : []));
    // Compiled anew each time, since it can take far more memory than its text.
    const matcher = untried.length > 0 && this.#state === 'scanning' ? compilePattern(this.#pattern) : undefined;
    let steps = 0;
    for (const name of untried) {
      if (this.#state === 'stopped' || !matcher?.ok) break;
      if (matcher.value(name)) found.add(name);
      steps += matcher.value.size * name.length;
      if (steps < STEPS_PER_TURN) continue;
      steps = 0;
      yield;
    }
    if (this.#state === 'stopped') return;
    this.#state = 'idle';
    const growthBytes = FOUND_NAME_BYTES * (found.size - (this.#found?.size ?? 0));
    this.#dropped = this.#budget.admits(growthBytes) ? undefined : { names, growthBytes };
    if (this.#dropped !== undefined) return;
    this.#budget.usedBytes += growthBytes;
    if (keptCount !== this.#found?.size || found.size !== keptCount) this.#found = found;
    this.#scanned = names;
  }
}
