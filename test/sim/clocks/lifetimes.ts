import { TOLERANCE_MS } from '../../../broker/time/agree.ts';
import type { World } from '../../world/world.ts';

/** Something that must be kept for a time, and must then go. */
export interface Mortal {
  readonly name: string;
  /** By the true time, its life began no earlier. */
  readonly bornAtMs: number;
  readonly lifeMs: number;
  /** It goes by `retention.ms`. */
  readonly isInSegment?: boolean;
  /** Whether it may go early after all. */
  readonly isExcused?: () => boolean;
  /** For each running broker that should have it, whether that broker has deleted it. */
  fates(): boolean[];
}

/** Knows the true age of everything, and throws once something has gone before its time. */
export class Lifetimes {
  readonly #world: World;
  readonly #mortals: Mortal[] = [];

  constructor(world: World) {
    this.#world = world;
  }

  get count(): number {
    return this.#mortals.length;
  }

  /** The name of something that is still there. */
  survivor(among: 'all' | 'segments'): string | undefined {
    const due = this.#mortals.filter(({ isInSegment }) => isInSegment || among === 'all');
    return due.find((mortal) => mortal.fates().includes(false))?.name;
  }

  add(mortal: Mortal): void {
    this.#mortals.push(mortal);
  }

  watch(): void {
    this.#world.scheduler.after(500, () => this.watch());
    for (const mortal of this.#mortals) {
      const ageMs = Math.round(this.#world.scheduler.nowMs - mortal.bornAtMs);
      if (ageMs >= mortal.lifeMs - TOLERANCE_MS || !mortal.fates().includes(true) || mortal.isExcused?.()) continue;
      throw new Error(`deleted early: ${mortal.name} is gone after ${ageMs} of ${mortal.lifeMs} ms`);
    }
  }
}
