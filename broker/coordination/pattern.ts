import { createRequire } from 'node:module';
import { quoted } from '../metadata/catalogue/setting.ts';
import { accept, ErrorCode, type Outcome, refuse } from '../protocol/error-codes.ts';

const MAX_PATTERN_CHARS = 4096;
const MAX_PROGRAM_SIZE = 10_000;

/** Loaded by the first pattern, so that a broker that gets none does not pay for it. */
const loadRe2 = (): typeof import('re2js') => createRequire(import.meta.url)('re2js');

/** A client's regular expression, in RE2's syntax as in Kafka. It matches whole names, in time linear in their length. */
export function compilePattern(source: string): Outcome<(name: string) => boolean> {
  const invalid = (why: string): Outcome<never> =>
    refuse(ErrorCode.INVALID_REGULAR_EXPRESSION, `The regular expression ${quoted(source)} is invalid: ${why}`);
  if (source.length > MAX_PATTERN_CHARS) return invalid(`it has more than ${MAX_PATTERN_CHARS} characters.`);
  try {
    const pattern = loadRe2().RE2JS.compile(source);
    return pattern.programSize() > MAX_PROGRAM_SIZE
      ? invalid('it is too complex.')
      : accept((name) => pattern.matches(name));
  } catch (error) {
    return invalid((error as Error).message);
  }
}
