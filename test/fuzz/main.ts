// npm run fuzz -- [--cases N] [--seed S] [--first N]
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { fuzz } from './fuzz.ts';

const { values } = parseArgs({
  options: {
    cases: { type: 'string', default: '100000' },
    seed: { type: 'string', default: String(randomInt(2 ** 30)) },
    first: { type: 'string', default: '0' },
  },
});
const [cases, seed, first] = (['cases', 'seed', 'first'] as const).map((name) => {
  if (!/^\d{1,9}$/.test(values[name]))
    throw new Error(`--${name} takes a whole number below a billion, not ${values[name]}`);
  return Number(values[name]);
});
console.log(`${cases} cases of seed ${seed}`);
console.table(await fuzz({ seed, first, cases }));
