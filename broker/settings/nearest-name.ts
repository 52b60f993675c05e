import { closest } from 'fastest-levenshtein';

/** Bounds the work that a very long name can cause. */
const MAX_COMPARED_CHARS = 80;

/** The candidate that takes the fewest single-character edits to reach. Empty if there is none. */
export function nearestName(name: string, candidates: readonly string[]): string {
  return candidates.length === 0 ? '' : closest(name.slice(0, MAX_COMPARED_CHARS).toLowerCase(), candidates);
}
