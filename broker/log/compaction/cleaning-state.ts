import type { Clock } from '../../host/clock.ts';

const MAX_MARKS = 64;

/** How far compaction has come. If it is lost, compaction starts over and tombstones stay longer. */
export interface CleaningState {
  /** Below it, no key occurs twice. */
  readonly cleanOffset: number;
  /** One for each pass that kept tombstones or markers: where it ended, and when. Their time to expiry runs from then. */
  readonly marks: readonly (readonly [offset: number, cleanedAtMs: number])[];
}

export const NEVER_CLEANED: CleaningState = { cleanOffset: 0, marks: [] };

/** Tombstones below this offset have been kept for long enough. */
export function tombstoneHorizon({ marks }: CleaningState, deleteRetentionMs: number, clock: Clock): number {
  return marks.findLast(([, cleanedAtMs]) => clock.ageMs(cleanedAtMs) >= deleteRetentionMs)?.[0] ?? 0;
}

export function afterPass(
  state: CleaningState,
  pass: { endOffset: number; horizon: number; sawTombstones: boolean; wallMs: number },
): CleaningState {
  const marks = state.marks.filter(([offset]) => offset > pass.horizon);
  if (pass.sawTombstones) marks.push([pass.endOffset, pass.wallMs]);
  // Past the bound, every other mark goes. Its tombstones then count under the next mark, and only stay longer.
  const kept = marks.length > MAX_MARKS ? marks.filter((_, index) => (marks.length - index) % 2 === 1) : marks;
  return { cleanOffset: pass.endOffset, marks: kept };
}

export function cleaningCutTo(state: CleaningState, offset: number): CleaningState {
  return state.cleanOffset <= offset ? state : NEVER_CLEANED;
}
