// npm run sim -- [--seed N] [--count N] [--trace] [--keep-going] [--break RULE] [--clocks | --groups | --operations | --transactions]
import { randomInt } from 'node:crypto';
import { enableCompileCache } from 'node:module';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { breakRule } from './broken-rules.ts';

const { values: flags } = parseArgs({
  options: {
    seed: { type: 'string', default: String(randomInt(2 ** 30)) },
    count: { type: 'string', default: '1' },
    trace: { type: 'boolean' },
    'keep-going': { type: 'boolean' },
    break: { type: 'string' },
    clocks: { type: 'boolean' },
    groups: { type: 'boolean' },
    transactions: { type: 'boolean' },
    operations: { type: 'boolean' },
  },
});
const [first, count] = [Number(flags.seed), Number(flags.count)];
if (!Number.isInteger(first) || !(count >= 1)) throw new Error('--seed and --count take whole numbers');
// Stripping the broker's types takes longer than several seeds do.
enableCompileCache(join(import.meta.dirname, '../../.cache/compiled'));
if (flags.break !== undefined) breakRule(flags.break);
const folder = (['clocks', 'groups', 'transactions'] as const).find((name) => flags[name]) ?? '.';
const { simulate } = await import(`./${folder}/simulate.ts`);

let rejection: unknown;
process.on('unhandledRejection', (error) => {
  rejection ??= error;
});

const totals = { passed: 0, acknowledged: 0, events: 0, elections: {} as Record<string, number> };
for (let seed = first; seed < first + count; seed++) {
  const outcome = await simulate(seed, flags.trace ? console.log : undefined, flags.operations).catch(
    (error: Error) => error,
  );
  await nextTurn();
  const failure = (rejection ?? (outcome instanceof Error ? outcome : undefined)) as Error | undefined;
  rejection = undefined;
  if (failure !== undefined) {
    console.log(`seed ${seed} failed: ${count === 1 ? failure.stack : failure.message}`);
    process.exitCode = 1;
    if (!flags['keep-going']) break;
  } else if (!(outcome instanceof Error)) {
    totals.passed++;
    totals.acknowledged += outcome.acknowledged;
    totals.events += outcome.events;
    for (const kind of outcome.elections) totals.elections[kind] = (totals.elections[kind] ?? 0) + 1;
  }
}
console.log(`from seed ${first}: ${JSON.stringify(totals)}`);
