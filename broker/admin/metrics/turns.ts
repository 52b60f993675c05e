import { setImmediate as nextTurn } from 'node:timers/promises';

const TURN_MS = 2;

/** Runs `steps` to their end, and lets the traffic go first whenever they have had the loop for a turn. */
export async function inTurns(steps: Iterable<void>): Promise<void> {
  await nextTurn();
  let turnEndsMs = performance.now() + TURN_MS;
  for (const _ of steps) {
    if (performance.now() < turnEndsMs) continue;
    await nextTurn();
    turnEndsMs = performance.now() + TURN_MS;
  }
}
