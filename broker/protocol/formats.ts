/** The newest of Tidemark's own stored formats that this release reads, and the one that it writes. */
export const FORMAT = 1;

/** A later release wrote it. Unlike damage, it must be left as it is. */
export class NewerFormatError extends Error {
  constructor(what: string, found: string, newest: number = FORMAT) {
    super(`${what} has ${found}, but this release reads only up to ${newest}. Run the later release that wrote it.`);
  }
}

/** Call it before any other check: a later format may differ in all else, and would pass for damage. */
export function refuseNewerFormat(what: string, format: unknown): void {
  if (typeof format === 'number' && format > FORMAT) throw new NewerFormatError(what, `format ${format}`);
}

/** The same for JSON that is not yet known to be whole. Its format is always its first member. */
export function refuseNewerJson(what: string, text: string): void {
  refuseNewerFormat(what, Number(/^\{"format":(\d+)/.exec(text)?.[1]));
}
