import type { DiskFile, FileSlice } from '../../host/disk.ts';
import type { PooledFile } from '../files/open-files.ts';

export class SegmentSlice implements FileSlice {
  readonly file: DiskFile;
  readonly position: number;
  readonly length: number;
  revoked = false;
  onRevoked: (() => void) | undefined;
  readonly #source: PooledFile;
  readonly #lent: Set<SegmentSlice>;

  /** It is a member of `lent` until it is released. */
  constructor(source: PooledFile, position: number, length: number, lent: Set<SegmentSlice>) {
    this.file = source.pin();
    this.position = position;
    this.length = length;
    this.#source = source;
    this.#lent = lent;
    lent.add(this);
  }

  revoke(): void {
    if (this.revoked) return;
    this.revoked = true;
    this.onRevoked?.();
  }

  release(): void {
    if (this.#lent.delete(this)) this.#source.unpin();
  }
}
