// npm run chaos -- [--minutes N] [--seed N]
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { chaos } from './chaos.ts';

const { values: flags } = parseArgs({
  options: {
    minutes: { type: 'string', default: '10' },
    seed: { type: 'string', default: String(randomInt(2 ** 30)) },
  },
});
console.log(`seed ${flags.seed}`);
const report = await chaos(Number(flags.seed), 60 * Number(flags.minutes), console.log);
console.log(JSON.stringify(report, undefined, 2));
process.exitCode = report.problems.length === 0 ? 0 : 1;
