import { expect, test } from 'vitest';
import { chaos } from '../chaos/chaos.ts';
import { Observations } from '../chaos/verdict.ts';

test('under each kind of fault, real clients lose, duplicate and reorder nothing', async () => {
  const lines: string[] = [];
  const report = await chaos(1, 0, (line) => lines.push(line)).catch((cause) => {
    throw new Error(lines.join('\n'), { cause });
  });
  expect(report.problems).toEqual([]);
  for (const client of ['java', 'librdkafka']) expect(report.acknowledged[client]).toBeGreaterThan(1000);
});

test.each([
  ['lost', ['acknowledged 0 0 0 -1', 'acknowledged 0 1 1 -1', 'final 0 0 0 0']],
  ['duplicated', ['acknowledged 0 0 0 -1', 'final 0 0 0 0', 'final 0 0 1 0']],
  ['gone', ['acknowledged 0 0 0 -1', 'live 0 0 0 0', 'live 0 1 1 0', 'final 0 0 0 0']],
])('the judge notices a record that is %s', (word, lines) => {
  const seen = new Observations();
  for (const line of lines) seen.note(line);
  expect(seen.problems()).toEqual([expect.stringContaining(word)]);
});
