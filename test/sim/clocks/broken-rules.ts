import type { BrokenRule } from '../rules/broken-rule.ts';

export const BROKEN_CLOCK_RULES: Record<string, BrokenRule> = {
  'ages-go-by-the-agreed-time': {
    file: 'time/cluster-clock.ts',
    sound: 'if (this.isAlone) return this.#machine.ageMs(stampMs);',
    broken: 'return this.#machine.ageMs(stampMs);',
    failure: 'deleted early',
  },
  'stamps-go-by-the-agreed-time': {
    file: 'time/cluster-clock.ts',
    sound: 'Math.abs(machineMs - latestMs) <= TOLERANCE_MS',
    broken: 'true',
    failure: 'deleted early',
  },
  'either-of-two-clocks-may-be-wrong': {
    file: 'time/agree.ts',
    sound: 'earliestMs: between(known.earliestMs)',
    broken: 'earliestMs: highMs',
    failure: 'deleted early',
  },
  'segments-go-while-the-time-is-in-doubt': {
    file: 'log/upkeep/retention.ts',
    sound: 'heldMs > retentionMs',
    broken: 'false',
    failure: 'kept too long',
  },
};
