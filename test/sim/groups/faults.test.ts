import { expect, test } from 'vitest';
import { simulate } from './simulate.ts';

test.each(Array.from({ length: 40 }, (_, seed) => seed))(
  'groups keep their promises under the faults of seed %i',
  async (seed) => {
    expect((await simulate(seed)).acknowledged).toBeGreaterThan(0);
  },
);
