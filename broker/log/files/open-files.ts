import type { Disk, DiskFile } from '../../host/disk.ts';

/** Keeps the most recently used files open. Only files with slices in flight can take it past its limit. */
export class OpenFiles {
  readonly disk: Disk;
  readonly #maxOpen: number;
  /** The least recently used comes first. */
  readonly #open = new Set<PooledFile>();
  #newest: PooledFile | undefined;

  constructor(disk: Disk, maxOpen: number) {
    this.disk = disk;
    this.#maxOpen = maxOpen;
  }

  touch(file: PooledFile): void {
    if (file === this.#newest) return;
    this.#newest = file;
    this.#open.delete(file);
    if (this.#open.size >= this.#maxOpen) this.#evict();
    this.#open.add(file);
  }

  forget(file: PooledFile): void {
    this.#open.delete(file);
    if (this.#newest === file) this.#newest = undefined;
  }

  #evict(): void {
    for (const file of this.#open) {
      if (this.#open.size < this.#maxOpen) return;
      file.closeIfUnpinned();
    }
  }
}

/** Retention, compaction or a truncation took the file out of its log while a reader waited. The disk is not at fault. */
export class RetiredFileError extends Error {}

/** A file that is opened when it is needed. */
export class PooledFile {
  /** The same object for all files of one log. */
  readonly folder: object;
  readonly #pool: OpenFiles;
  readonly #path: () => string;
  #file: DiskFile | undefined;
  #pins = 0;
  #retired = false;

  constructor(pool: OpenFiles, folder: object, path: () => string) {
    this.folder = folder;
    this.#pool = pool;
    this.#path = path;
  }

  get isRetired(): boolean {
    return this.#retired;
  }

  /** Good until the next wait, or the use of another file. */
  use(): DiskFile {
    // Opening would create the file anew.
    if (this.#retired) throw new RetiredFileError(`${this.#path()} is no longer in use`);
    this.#pool.touch(this);
    this.#file ??= this.#pool.disk.open(this.#path());
    return this.#file;
  }

  /** Good until `unpin`, even if the file is unlinked. */
  pin(): DiskFile {
    const file = this.use();
    this.#pins++;
    return file;
  }

  unpin(): void {
    this.#pins--;
    if (this.#retired) this.closeIfUnpinned();
  }

  retire(): void {
    this.#retired = true;
    this.closeIfUnpinned();
  }

  closeIfUnpinned(): void {
    if (this.#pins > 0) return;
    this.#file?.close();
    this.#file = undefined;
    this.#pool.forget(this);
  }
}
