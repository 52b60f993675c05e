import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Table } from './table.ts';

/** The tables of all sections that have written to the folder. The start is the last row of the comparison. */
export function readTables(folder: string): Record<string, Table> {
  const files = readdirSync(folder).filter((name) => name.endsWith('.json'));
  const { start, ...tables }: Record<string, Table> = Object.assign(
    {},
    ...files.map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).tables),
  );
  tables.compare?.series.push(...(start?.series ?? []));
  return tables;
}
