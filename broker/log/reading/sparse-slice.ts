import type { FileSlice } from '../../host/disk.ts';

export interface ByteRange {
  readonly start: number;
  end: number;
}

/**
 * Some ranges of a slice, which read as one. They are copied as they are sent, so the bytes take no memory meanwhile.
 * A single range still leaves by `sendfile`.
 */
export class SparseSlice implements FileSlice {
  readonly file: FileSlice['file'];
  readonly position: number;
  readonly length: number;
  readonly #whole: FileSlice;

  /** It takes `whole` over. The ranges are positions in its file, in order. */
  constructor(whole: FileSlice, ranges: readonly ByteRange[]) {
    const only = ranges.length === 1 ? ranges[0] : undefined;
    const read = (target: Buffer, position: number): number => readRanges(whole.file, ranges, target, position);
    this.#whole = whole;
    this.file = only === undefined ? { descriptor: undefined, read } : whole.file;
    this.position = only?.start ?? 0;
    this.length = ranges.reduce((sum, { start, end }) => sum + end - start, 0);
  }

  get revoked(): boolean {
    return this.#whole.revoked;
  }

  get onRevoked(): (() => void) | undefined {
    return this.#whole.onRevoked;
  }

  set onRevoked(listener: (() => void) | undefined) {
    this.#whole.onRevoked = listener;
  }

  release(): void {
    this.#whole.release();
  }
}

/** The ranges are often tiny, so each read fills the rest of the target, and what lies between them is squeezed out. */
function readRanges(file: FileSlice['file'], ranges: readonly ByteRange[], target: Buffer, position: number): number {
  const lastEnd = ranges.at(-1)?.end ?? 0;
  let [toSkip, filled] = [position, 0];
  // The file's bytes before `readEnd` are in the target, at their position plus `shift`.
  let [readEnd, shift] = [0, 0];
  for (const { start, end } of ranges) {
    let from = start + toSkip;
    toSkip = Math.max(0, from - end);
    while (from < end && filled < target.length) {
      if (from >= readEnd) {
        readEnd = from + file.read(target.subarray(filled, filled + lastEnd - from), from);
        shift = filled - from;
        if (readEnd === from) return filled;
      }
      const to = Math.min(end, readEnd);
      target.copyWithin(filled, from + shift, to + shift);
      filled += to - from;
      from = to;
    }
  }
  return filled;
}
