import { format, meetsTarget, ratioOf, type Series, type Table } from './table.ts';

const ROW_HEIGHT = 24;
const TOP = 56;
const LABEL_WIDTH = 400;
/** The distance from one ratio to its double. */
const OCTAVE_WIDTH = 80;
const OCTAVES = { behind: 1, ahead: 4 };
const WIDTH = LABEL_WIDTH + (OCTAVES.behind + OCTAVES.ahead) * OCTAVE_WIDTH + 60;

function xOf(lead: number): number {
  const octaves = Math.max(-OCTAVES.behind, Math.min(OCTAVES.ahead, Math.log2(lead)));
  return Math.round(LABEL_WIDTH + (OCTAVES.behind + octaves) * OCTAVE_WIDTH);
}

function text(x: number, y: number, anchor: string, words: string): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${words.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
}

function bar(table: Table, series: Series, y: number): string[] {
  const { target, name, unit } = series;
  if (target === undefined || 'below' in target) return [];
  const ratio = ratioOf(table, series);
  const lead = 'atLeast' in target ? ratio : 1 / ratio;
  const [left, right] = [xOf(Math.min(1, lead)), xOf(Math.max(1, lead))];
  const colour = lead >= 1 ? '#1f7a8c' : '#d1701f';
  return [
    text(LABEL_WIDTH - 12, y + 13, 'end', `${name}, ${unit}`),
    `<rect x="${left}" y="${y}" width="${Math.max(1, right - left)}" height="17" fill="${colour}"/>`,
    text(right + 6, y + 13, 'start', `${format(lead)}×`),
  ];
}

/** For each row whose target says which way is better: how many times better the second column is than the first. */
export function toChart(table: Table): string {
  const rows = table.series.filter((series) => meetsTarget(table, series) !== undefined);
  const height = TOP + rows.length * ROW_HEIGHT + 8;
  const leads = Array.from({ length: OCTAVES.behind + OCTAVES.ahead + 1 }, (_, index) => 2 ** (index - OCTAVES.behind));
  const [first, second] = table.columns;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13">`,
    `<title>${second} against ${first}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(WIDTH / 2, 20, 'middle', `How many times better ${second} is than ${first}.`),
    ...leads.flatMap((lead) => [
      text(xOf(lead), TOP - 12, 'middle', `${lead}×`),
      `<path d="M${xOf(lead)} ${TOP - 6}V${height - 6}" stroke="${lead === 1 ? '#888' : '#e3e3e3'}"/>`,
    ]),
    ...rows.flatMap((series, index) => bar(table, series, TOP + index * ROW_HEIGHT)),
    '</svg>\n',
  ].join('\n');
}
