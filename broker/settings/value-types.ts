export interface Parsed<Value> {
  readonly value: Value;
  /** The one way in which this value is stored and shown. */
  readonly canonical: string;
}

export interface ValueType<Value> {
  /** What DescribeConfigs calls it. */
  readonly name: 'boolean' | 'string' | 'int' | 'long' | 'double' | 'list';
  /** Completes "expected ...". */
  readonly expected: string;
  /** Takes trimmed text. Undefined if that is no value of this type. */
  parse(text: string): Parsed<Value> | undefined;
}

export const INT_MAX = 2 ** 31 - 1;
export const LONG_MAX = '9223372036854775807';

function wholeNumber(name: 'int' | 'long', expected: string, min: bigint, max: bigint): ValueType<number> {
  return {
    name,
    expected,
    parse(text): Parsed<number> | undefined {
      if (!/^[+-]?\d{1,30}$/.test(text)) return undefined;
      const exact = BigInt(text);
      return exact < min || exact > max ? undefined : { value: Number(exact), canonical: String(exact) };
    },
  };
}

export function int(min: number, max: number = INT_MAX): ValueType<number> {
  return wholeNumber('int', `a whole number from ${min} to ${max}`, BigInt(min), BigInt(max));
}

/** Past 2^53 the value is rounded, which no limit notices. The text stays exact. */
export function long(min?: number): ValueType<number> {
  if (min === undefined) return wholeNumber('long', 'a 64-bit whole number', -(2n ** 63n), BigInt(LONG_MAX));
  return wholeNumber('long', `a 64-bit whole number of at least ${min}`, BigInt(min), BigInt(LONG_MAX));
}

/** Also takes other 64-bit whole numbers, where `means` says which value of the type they stand for. */
export function withAliases(
  type: ValueType<number>,
  expected: string,
  means: (value: number) => string | undefined,
): ValueType<number> {
  return {
    name: type.name,
    expected,
    parse(text): Parsed<number> | undefined {
      const written = long().parse(text);
      return written && type.parse(means(written.value) ?? text);
    },
  };
}

/** Kafka takes 64 bits where 31 are more than enough, so a greater number stands for the greatest. */
export function capped(min: number, max: number = INT_MAX): ValueType<number> {
  const expected = `a whole number of at least ${min} (capped at ${max})`;
  return withAliases(int(min, max), expected, (value) => (value > max ? String(max) : undefined));
}

/** The period of a timer, which Node limits to 31 bits of milliseconds. */
export function period(unitMs = 1): ValueType<number> {
  return { ...capped(1, Math.floor(INT_MAX / unitMs)), name: 'long' };
}

/** As in Kafka, a negative number lifts the limit, as far as the type goes. */
export function orUnlimited(type: ValueType<number>, greatest: string): ValueType<number> {
  return withAliases(type, `${type.expected}, or -1 for the most`, (value) => (value < 0 ? greatest : undefined));
}

export const ratio: ValueType<number> = {
  name: 'double',
  expected: 'a number from 0 to 1',
  parse(text): Parsed<number> | undefined {
    const value = /^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
    return value <= 1 ? { value, canonical: String(value) } : undefined;
  },
};

export const flag: ValueType<boolean> = {
  name: 'boolean',
  expected: 'true or false',
  parse(text): Parsed<boolean> | undefined {
    const canonical = text.toLowerCase();
    return canonical === 'true' || canonical === 'false' ? { value: canonical === 'true', canonical } : undefined;
  },
};

export function oneOf<const Choice extends string>(...choices: Choice[]): ValueType<Choice> {
  return {
    name: 'string',
    expected: choices.length === 1 ? `${choices[0]}, the only value supported` : `one of ${choices.join(', ')}`,
    parse(text): Parsed<Choice> | undefined {
      const value = choices.find((choice) => choice === text);
      return value === undefined ? undefined : { value, canonical: value };
    },
  };
}

export function matching(pattern: RegExp, expected: string): ValueType<string> {
  return {
    name: 'string',
    expected,
    parse: (text) => (pattern.test(text) ? { value: text, canonical: text } : undefined),
  };
}

export const plainText = matching(/^\P{Cc}+$/u, 'text on one line');

export function listOf<Item>(item: ValueType<Item>, expected: string, minLength = 0): ValueType<readonly Item[]> {
  return {
    name: 'list',
    expected,
    parse(text): Parsed<Item[]> | undefined {
      const items = new Map<string, Item>();
      for (const part of text === '' ? [] : text.split(',')) {
        const parsed = item.parse(part.trim());
        if (parsed === undefined) return undefined;
        items.set(parsed.canonical, parsed.value);
      }
      if (items.size < minLength) return undefined;
      return { value: [...items.values()], canonical: [...items.keys()].join(',') };
    },
  };
}
