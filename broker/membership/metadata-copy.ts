// The broker's own copy of the metadata, from which a lost head is rebuilt.
//
// Why it is safe. Only confirmed commits reach it, and each is written before the broker acts on it, so a crash of the
// process loses none. Each file starts with a snapshot, and older files are removed only once a newer one is synced.
// Loading stops at the first entry that fails its CRC. So a copy is always an image that was committed, though after a
// power cut or with a full disk it may be an older one than the broker acted on. That does no harm while the head
// exists, since a broker acts on no copy until the controller has brought it up to date. A rebuild waits for every
// broker's copy, and raises each leader epoch above what any copy or log holds. Unless it is ordered not to wait, or a
// restored store has forked the chain, it can miss only a commit that every broker has lost. Logs that the rebuilt
// metadata does not know are kept.

import { crc32c } from '@node-rs/crc32';
import type { DiskFile } from '../host/disk.ts';
import type { Host } from '../host/host.ts';
import { applyCommit, decodeSnapshot, encodeSnapshot } from '../metadata/commits.ts';
import { type ClusterImage, EMPTY_IMAGE } from '../metadata/image.ts';
import { refuseNewerJson } from '../protocol/formats.ts';

const FILE_NAME = /^(\d+)\.copy$/;
const ENTRY_HEADER_BYTES = 8;
const MIN_COMMIT_BYTES_PER_FILE = 256 * 1024;

interface OpenFile {
  readonly file: DiskFile;
  readonly number: number;
  readonly snapshotBytes: number;
  sizeBytes: number;
}

/** Each file holds a snapshot and the commits after it, as entries of length, CRC-32C and text. */
export class MetadataCopy {
  readonly #host: Pick<Host, 'disk' | 'logger'>;
  readonly #directory: string;
  #image = EMPTY_IMAGE;
  #lastNumber = 0;
  #current: OpenFile | undefined;
  #syncing: Promise<void> = Promise.resolve();
  #syncQueuedFor: OpenFile | undefined;

  constructor(host: Pick<Host, 'disk' | 'logger'>, logDirectory: string) {
    this.#host = host;
    this.#directory = `${logDirectory}/.metadata`;
  }

  get image(): ClusterImage {
    return this.#image;
  }

  /** Throws a NewerFormatError if a later release wrote it. */
  load(): void {
    this.#host.disk.makeDirectory(this.#directory);
    const numbers = this.#fileNumbers().sort((a, b) => b - a);
    this.#lastNumber = numbers[0] ?? 0;
    for (const number of numbers) {
      const path = this.#path(number);
      const [snapshot, ...commits] = validEntries(path, this.#host.disk.readFile(path) ?? Buffer.alloc(0));
      if (snapshot === undefined) continue;
      this.#image = commits.reduce(
        (image, text) => applyCommit(image, text, path).image,
        decodeSnapshot(snapshot, path),
      );
      return;
    }
  }

  /** Writes before it returns, and syncs in the background. If the write fails, the next change writes a snapshot. */
  advance(image: ClusterImage, commit: string | undefined): void {
    this.#image = image;
    try {
      const current = this.#current;
      if (commit === undefined || current === undefined || isDueForSnapshot(current)) this.#startFile();
      else this.#append(current, encodeEntry(commit));
    } catch (error) {
      this.#giveUpFile(error);
    }
  }

  async close(): Promise<void> {
    this.#retireFile();
    await this.#syncing;
  }

  #startFile(): void {
    this.#retireFile();
    const entry = encodeEntry(encodeSnapshot(this.#image));
    const number = this.#lastNumber + 1;
    const file = this.#host.disk.open(this.#path(number));
    this.#current = { file, number, snapshotBytes: entry.length, sizeBytes: 0 };
    this.#append(this.#current, entry);
    // Only now, so that a full disk gathers no empty files.
    this.#lastNumber = number;
    this.#inBackground(() => this.#removeFilesBefore(number));
  }

  #append(current: OpenFile, entry: Buffer): void {
    current.file.write(entry, current.sizeBytes);
    current.sizeBytes += entry.length;
    if (this.#syncQueuedFor === current) return;
    this.#syncQueuedFor = current;
    this.#inBackground(() => {
      if (this.#syncQueuedFor === current) this.#syncQueuedFor = undefined;
      return current.file.sync();
    });
  }

  async #removeFilesBefore(number: number): Promise<void> {
    const { disk } = this.#host;
    // A failed sync has given up the file, and the older ones may be all that is left.
    if (this.#current?.number !== number) return;
    await disk.syncDirectory(this.#directory);
    for (const older of this.#fileNumbers()) if (older < number) await disk.remove(this.#path(older));
  }

  #giveUpFile(error: unknown): void {
    this.#host.logger.warn({ cause: String(error) }, 'cannot write the copy of the metadata; the next change retries');
    this.#retireFile();
  }

  #retireFile(): void {
    const current = this.#current;
    this.#current = undefined;
    if (current !== undefined) this.#inBackground(async () => current.file.close());
  }

  #inBackground(step: () => Promise<void>): void {
    this.#syncing = this.#syncing.then(step).catch((error) => this.#giveUpFile(error));
  }

  #fileNumbers(): number[] {
    return this.#host.disk
      .list(this.#directory)
      .flatMap(({ name }) => FILE_NAME.exec(name)?.slice(1).map(Number) ?? []);
  }

  #path(number: number): string {
    return `${this.#directory}/${number}.copy`;
  }
}

function isDueForSnapshot({ sizeBytes, snapshotBytes }: OpenFile): boolean {
  return sizeBytes - snapshotBytes > Math.max(MIN_COMMIT_BYTES_PER_FILE, 4 * snapshotBytes);
}

function encodeEntry(text: string): Buffer {
  const entry = Buffer.allocUnsafe(ENTRY_HEADER_BYTES + Buffer.byteLength(text));
  entry.writeUInt32BE(entry.write(text, ENTRY_HEADER_BYTES), 0);
  entry.writeUInt32BE(crc32c(entry.subarray(ENTRY_HEADER_BYTES)), 4);
  return entry;
}

function* validEntries(path: string, content: Buffer): Iterable<string> {
  for (let at = 0; at + ENTRY_HEADER_BYTES <= content.length; ) {
    const length = content.readUInt32BE(at);
    const body = content.subarray(at + ENTRY_HEADER_BYTES, at + ENTRY_HEADER_BYTES + length);
    const text = body.toString();
    refuseNewerJson(path, text);
    if (length === 0 || body.length < length || crc32c(body) !== content.readUInt32BE(at + 4)) return;
    yield text;
    at += ENTRY_HEADER_BYTES + length;
  }
}
