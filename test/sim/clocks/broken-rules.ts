/** Each takes one rule about clocks out of the source. */
export const BROKEN_CLOCK_RULES = {
  'ages-go-by-the-agreed-time': {
    file: 'time/cluster-clock.ts',
    sound: 'if (this.isAlone) return this.#machine.ageMs(stampMs);',
    broken: 'return this.#machine.ageMs(stampMs);',
  },
  'stamps-go-by-the-agreed-time': {
    file: 'time/cluster-clock.ts',
    sound: 'Math.abs(machineMs - latestMs) <= TOLERANCE_MS',
    broken: 'true',
  },
  'either-of-two-clocks-may-be-wrong': {
    file: 'time/agree.ts',
    sound: 'earliestMs: between(known.earliestMs)',
    broken: 'earliestMs: highMs',
  },
  'segments-go-while-the-time-is-in-doubt': {
    file: 'log/upkeep/retention.ts',
    sound: 'heldMs > retentionMs',
    broken: 'false',
  },
};
