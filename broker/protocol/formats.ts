// The version of all that Tidemark stores. A release reads every format up to its newest, and writes the cluster's,
// which is `image.format`. `metadata/format-upgrade.ts` says when that may rise.

/** That of release 0.1.0. */
export const FIRST_FORMAT = 1;

/** The newest that this release reads. */
export const NEWEST_FORMAT = 2;

/** A later release wrote it. Unlike damage, it must be left as it is. */
export class NewerFormatError extends Error {
  constructor(what: string, found: string, newest: number = NEWEST_FORMAT) {
    super(`${what} has ${found}, but this release reads only up to ${newest}. Run the later release that wrote it.`);
  }
}

/** Gives the format if this release reads it. Throws a NewerFormatError for a later one, and an Error for all else. */
export function readableFormat(what: string, format: unknown): number {
  refuseNewerFormat(what, format);
  if (typeof format === 'number' && Number.isInteger(format) && format >= FIRST_FORMAT) return format;
  throw new Error(`${what} names no format: it is damaged, or is not Tidemark's`);
}

/** Call it before any check for damage: a later format may differ in all else, and would pass for damaged. */
export function refuseNewerFormat(what: string, format: unknown): void {
  if (typeof format === 'number' && format > NEWEST_FORMAT) throw new NewerFormatError(what, `format ${format}`);
}

/** The same for JSON that is not yet known to be whole. Its format is always its first member. */
export function refuseNewerJson(what: string, text: string): void {
  refuseNewerFormat(what, Number(/^\{"format":(\d+)/.exec(text)?.[1]));
}
