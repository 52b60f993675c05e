import { join } from 'node:path';
import { rolldown } from 'rolldown';
import { expect, test } from 'vitest';
import { PARTS } from '../../../broker/parts.ts';
import configs from '../../../rolldown.config.ts';

test('the code of each optional part is in a file of its own, which a broker does not read at its start', async () => {
  const [config] = configs;
  await using bundle = await rolldown({ ...config, cwd: join(import.meta.dirname, '../../..') });
  const { output } = await bundle.generate(config.output);
  const [entry] = output;
  const late = output.filter(({ fileName }) => fileName !== entry.fileName && !entry.imports.includes(fileName));
  const optional = PARTS.parts.filter((part) => 'load' in part);
  expect(optional).not.toEqual([]);
  expect(late.filter(({ exports }) => exports.includes('start'))).toHaveLength(optional.length);
});
