import { METRICS, type MetricName } from './catalogue.ts';
import { BUCKET_BOUNDS_MS, type Histogram } from './histogram.ts';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

/** Text is encoded in pieces of this length, so that no step grows with the page. */
const PIECE_LENGTH = 32 * 1024;

/** In the order of the catalogue's label names. */
type LabelValues = readonly (string | number)[];

interface Family {
  readonly encoded: Buffer[];
  text: string;
}

/**
 * A page in Prometheus's text format, whose series may be added in any order.
 * prom-client would hash the labels of every series, and format them all without a pause.
 */
export class Page {
  readonly #families = new Map<MetricName, Family>();
  #foreignText = '';

  add(name: MetricName, labels: LabelValues, value: number): void {
    this.#append(name, `${name}${braced(pairs(name, labels))} ${value}\n`);
  }

  addHistogram(name: MetricName, labels: LabelValues, { counts, sumMs }: Histogram): void {
    const own = pairs(name, labels);
    let count = 0;
    for (const [bucket, inBucket] of counts.entries()) {
      const boundMs = BUCKET_BOUNDS_MS[bucket];
      count += inBucket;
      const bound = `le="${boundMs === undefined ? '+Inf' : boundMs / 1000}"`;
      this.#append(name, `${name}_bucket${braced([...own, bound])} ${count}\n`);
    }
    this.#append(name, `${name}_sum${braced(own)} ${sumMs / 1000}\n${name}_count${braced(own)} ${count}\n`);
  }

  /** Whole families that a library has formatted. */
  addFormatted(text: string): void {
    this.#foreignText += text;
  }

  toBuffer(): Buffer {
    const pieces = [...this.#families.values()].flatMap(({ encoded, text }) => [...encoded, Buffer.from(text)]);
    return Buffer.concat([...pieces, Buffer.from(this.#foreignText)]);
  }

  #append(name: MetricName, lines: string): void {
    let family = this.#families.get(name);
    if (family === undefined) {
      family = { encoded: [], text: `# HELP ${name} ${METRICS[name].help}\n# TYPE ${name} ${METRICS[name].type}\n` };
      this.#families.set(name, family);
    }
    family.text += lines;
    if (family.text.length < PIECE_LENGTH) return;
    family.encoded.push(Buffer.from(family.text));
    family.text = '';
  }
}

function pairs(name: MetricName, values: LabelValues): string[] {
  const names: readonly string[] = METRICS[name].labels;
  return values.map((value, index) => `${names[index]}="${typeof value === 'number' ? value : escaped(value)}"`);
}

function braced(labelPairs: readonly string[]): string {
  return labelPairs.length === 0 ? '' : `{${labelPairs.join(',')}}`;
}

/** A group's name can be any text. */
function escaped(value: string): string {
  return value.replace(/["\\\n]/g, (character) => (character === '\n' ? '\\n' : `\\${character}`));
}
