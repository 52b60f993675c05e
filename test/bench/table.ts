/** For the ratio of the second column to the first, or with `below` for the last column's own figure. */
export type Target = { readonly atLeast: number } | { readonly atMost: number } | { readonly below: number };

export interface Row {
  readonly name: string;
  readonly unit: string;
  readonly value: number;
  readonly target?: Target;
}

/** A row's values in every run, by column. */
export interface Series extends Omit<Row, 'value'> {
  readonly runs: Record<string, number[]>;
}

export interface Table {
  readonly columns: readonly string[];
  readonly series: Series[];
}

export function newTable(...columns: string[]): Table {
  return { columns, series: [] };
}

export function note(table: Table, column: string, ...rows: Row[]): void {
  for (const { value, ...row } of rows) {
    if (!Number.isFinite(value)) throw new Error(`${row.name}, ${row.unit} came out as ${value}`);
    let series = table.series.find(({ name, unit }) => name === row.name && unit === row.unit);
    if (series === undefined) {
      series = { ...row, runs: {} };
      table.series.push(series);
    }
    series.runs[column] = [...(series.runs[column] ?? []), Number(value.toPrecision(4))];
    console.error(`${column}: ${row.name}, ${row.unit}: ${format(value)}`);
  }
}

/** One run of Tidemark alone. */
export function tableOf(figures: readonly (readonly [name: string, unit: string, value: number])[]): Table {
  const table = newTable('Tidemark');
  note(table, 'Tidemark', ...figures.map(([name, unit, value]) => ({ name, unit, value })));
  return table;
}

export function median(values: readonly number[] = []): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.ceil((sorted.length - 1) / 2)]) / 2;
}

export function ratioOf({ columns }: Table, { runs }: Series): number {
  return median(runs[columns[1]]) / median(runs[columns[0]]);
}

/** Undefined without a target, or without the figures for it. */
export function meetsTarget(table: Table, series: Series): boolean | undefined {
  const { target, runs } = series;
  if (target === undefined) return undefined;
  const figure = 'below' in target ? median(runs[table.columns.at(-1) as string]) : ratioOf(table, series);
  if (Number.isNaN(figure)) return undefined;
  if ('below' in target) return figure < target.below;
  return 'atLeast' in target ? figure >= target.atLeast : figure <= target.atMost;
}

export function format(value: number): string {
  if (!Number.isFinite(value)) return '';
  return value >= 100 ? Math.round(value).toLocaleString('en') : String(Number(value.toPrecision(value >= 1 ? 3 : 2)));
}

function formatRuns(runs: readonly number[] = []): string {
  const [least, most] = [format(Math.min(...runs)), format(Math.max(...runs))];
  return least === most ? least : `${format(median(runs))} (${least}–${most})`;
}

function formatTarget(table: Table, series: Series): string {
  const { target } = series;
  const isMet = meetsTarget(table, series);
  if (target === undefined || isMet === undefined) return '';
  const verdict = isMet ? 'met' : '**missed**';
  if ('below' in target) return `< ${target.below}: ${verdict}`;
  return 'atLeast' in target ? `≥ ${target.atLeast}: ${verdict}` : `≤ ${target.atMost}: ${verdict}`;
}

/** Each cell has the median, and in brackets the least and the greatest. Targets are for us, and not for the manual. */
export function toMarkdown(table: Table, { showsTargets = true } = {}): string {
  const hasRatio = table.columns.length === 2;
  const hasTargets = showsTargets && table.series.some(({ target }) => target !== undefined);
  const head = ['', '', ...table.columns, ...(hasRatio ? ['Ratio'] : []), ...(hasTargets ? ['Target'] : [])];
  const rows = table.series.map((series, index) => [
    series.name === table.series[index - 1]?.name ? '' : series.name,
    series.unit,
    ...table.columns.map((column) => formatRuns(series.runs[column])),
    ...(hasRatio ? [format(ratioOf(table, series))] : []),
    ...(hasTargets ? [formatTarget(table, series)] : []),
  ]);
  const alignment = head.map((title) => (title === '' || title === 'Target' ? '---' : '--:'));
  return [head, alignment, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
