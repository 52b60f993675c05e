import type { Host } from '../../host/host.ts';

export function isOutOfSpace(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ENOSPC' || code === 'EDQUOT';
}

export function unlessOutOfSpace(error: unknown): undefined {
  if (!isOutOfSpace(error)) throw error;
  return undefined;
}

/** Keeps a reserve on the volume, so that checkpoints, retention and the metadata still work when appends do not. */
export class DiskSpace {
  readonly #host: Pick<Host, 'disk' | 'logger'>;
  readonly #directory: string;
  readonly #reservedBytes: number;
  #measuredBytes = Number.POSITIVE_INFINITY;
  #writtenSinceBytes = 0;
  #reportedFull = false;

  constructor(host: Pick<Host, 'disk' | 'logger'>, directory: string, reservedBytes: number) {
    this.#host = host;
    this.#directory = directory;
    this.#reservedBytes = reservedBytes;
  }

  get hasSpace(): boolean {
    return this.hasRoomFor(0);
  }

  hasRoomFor(bytes: number): boolean {
    return this.#measuredBytes - this.#writtenSinceBytes - bytes > this.#reservedBytes;
  }

  count(writtenBytes: number): void {
    this.#writtenSinceBytes += writtenBytes;
  }

  noteExhausted(): void {
    this.#measuredBytes = 0;
  }

  async measure(): Promise<void> {
    const { disk, logger } = this.#host;
    const countedBytes = this.#writtenSinceBytes;
    // If this fails, so will a write, which tells more.
    this.#measuredBytes = await disk.freeBytes(this.#directory).catch(() => Number.POSITIVE_INFINITY);
    this.#writtenSinceBytes -= countedBytes;
    if (this.#reportedFull !== this.hasSpace) return;
    this.#reportedFull = !this.hasSpace;
    const fields = { freeBytes: this.#measuredBytes, reservedBytes: this.#reservedBytes };
    if (this.hasSpace) logger.info(fields, 'the volume has space again');
    else logger.error(fields, 'the volume is nearly full: writes are refused until it grows or retention frees space');
  }
}
