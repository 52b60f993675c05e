import { crc32c } from '@node-rs/crc32';
import type { Disk } from '../../host/disk.ts';

/** How much of an index file a checkpoint vouches for. */
export type IndexSeal = readonly [bytes: number, crc: number];

const EMPTY: Buffer = Buffer.alloc(0);

/** Entries of one size, kept in memory as they are in their file. The file is never synced: it can be rebuilt. */
export class IndexFile {
  bytes = EMPTY;
  count = 0;
  readonly #entryBytes: number;
  #savedBytes = 0;

  constructor(entryBytes: number) {
    this.#entryBytes = entryBytes;
  }

  /** Whether the file still held what was sealed. */
  load(disk: Disk, path: string, [length, crc]: IndexSeal): boolean {
    const content = length === 0 ? EMPTY : disk.readFile(path)?.subarray(0, length);
    if (content?.length !== length || crcOf(content) !== crc) return false;
    this.bytes = content;
    this.count = length / this.#entryBytes;
    this.#savedBytes = length;
    return true;
  }

  /** Adds an entry, and returns where in `bytes` it is to be written. */
  grow(): number {
    const at = this.count++ * this.#entryBytes;
    if (at + this.#entryBytes > this.bytes.length) {
      const grown = Buffer.alloc(Math.max(4 * this.#entryBytes, 2 * at));
      this.bytes.copy(grown);
      this.bytes = grown;
    }
    return at;
  }

  /** How many entries pass a test that holds for the first ones and then no more. */
  countWhile(passes: (at: number) => boolean): number {
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (passes(middle * this.#entryBytes)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  keepWhile(passes: (at: number) => boolean): void {
    this.count = this.countWhile(passes);
    this.#savedBytes = Math.min(this.#savedBytes, this.count * this.#entryBytes);
  }

  async save(disk: Disk, path: string): Promise<IndexSeal> {
    const content = this.bytes.subarray(0, this.count * this.#entryBytes);
    const seal: IndexSeal = [content.length, crcOf(content)];
    const file = disk.open(path);
    try {
      file.write(content.subarray(this.#savedBytes), this.#savedBytes);
      this.#savedBytes = content.length;
      if (file.size() > content.length) await file.truncate(content.length);
    } finally {
      file.close();
    }
    return seal;
  }
}

function crcOf(bytes: Buffer): number {
  return bytes.length === 0 ? 0 : crc32c(bytes);
}
