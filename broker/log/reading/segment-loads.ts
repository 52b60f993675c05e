import type { Segment } from '../segments/segment.ts';
import { Load } from './load.ts';

/** Readers who give up and ask for other offsets must not pile up loads behind one that never ends. */
const MAX_LOADS_PER_SEGMENT = 16;
const STALLED_AFTER_MS = 30_000;

/** The loads that are under way in one log, by segment and offset. */
export class SegmentLoads {
  readonly #loads = new Map<Segment, Map<number, Load>>();
  readonly #reported = new WeakSet<Load>();

  /** If the segment has no room for another, it gives the oldest, whose end makes some. */
  startOrJoin(segment: Segment, offset: number, work: () => Promise<unknown>): Load {
    const loads = this.#loads.get(segment) ?? new Map<number, Load>();
    const [oldest] = loads.values();
    if (oldest !== undefined) this.#reportIfStalled(segment, oldest);
    const joined = loads.get(offset) ?? (loads.size < MAX_LOADS_PER_SEGMENT ? undefined : oldest);
    if (joined !== undefined) return joined;
    const load = new Load(segment.home.volume.host.clock, work());
    this.#loads.set(segment, loads.set(offset, load));
    load.watch(() => {
      loads.delete(offset);
      if (loads.size === 0) this.#loads.delete(segment);
    });
    return load;
  }

  /** Readers are only given nothing for this partition, so somebody has to be told why. */
  #reportIfStalled(segment: Segment, load: Load): void {
    const { clock, logger } = segment.home.volume.host;
    const waitedMs = Math.round(clock.nowMs() - load.startedMs);
    if (waitedMs < STALLED_AFTER_MS || this.#reported.has(load)) return;
    this.#reported.add(load);
    logger.warn({ path: segment.path('log'), waitedMs }, 'a read from the disk has not ended');
  }
}
