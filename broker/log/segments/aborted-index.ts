import { readInt64, writeInt64 } from '../../protocol/records/batch-header.ts';
import type { Marker } from '../../protocol/records/marker.ts';
import type { AbortedTransaction } from '../log.ts';
import { IndexFile } from './index-file.ts';

const ENTRY_BYTES = 34;
/** Kafka's layout, after two bytes of version. */
const Field = { producerId: 2, firstOffset: 10, markerOffset: 18, stableOffset: 26 } as const;

/** The transactions whose abort markers are in one segment, in the order of those. */
export class AbortedIndex {
  readonly file = new IndexFile(ENTRY_BYTES);

  /** A marker that it already has is passed over. */
  add(marker: Marker, markerOffset: number): void {
    const { file } = this;
    if (file.count > 0 && this.#read(file.count - 1, 'markerOffset') >= markerOffset) return;
    const at = file.grow();
    file.bytes.writeInt16BE(0, at);
    writeInt64(file.bytes, at + Field.producerId, marker.producerId);
    writeInt64(file.bytes, at + Field.firstOffset, marker.firstOffset);
    writeInt64(file.bytes, at + Field.markerOffset, markerOffset);
    writeInt64(file.bytes, at + Field.stableOffset, marker.stableOffset);
  }

  /** Adds those that overlap the offsets. True if no later one can, here or in a later segment. */
  collect(from: number, to: number, found: AbortedTransaction[]): boolean {
    const { file } = this;
    const first = file.countWhile((at) => readInt64(file.bytes, at + Field.markerOffset) < from);
    for (let entry = first; entry < file.count; entry++) {
      const firstOffset = this.#read(entry, 'firstOffset');
      if (firstOffset < to) {
        found.push({
          producerId: this.#read(entry, 'producerId'),
          firstOffset,
          markerOffset: this.#read(entry, 'markerOffset'),
        });
      }
      if (this.#read(entry, 'stableOffset') >= to) return true;
    }
    return false;
  }

  cutTo(offset: number): void {
    this.file.keepWhile((at) => readInt64(this.file.bytes, at + Field.markerOffset) < offset);
  }

  #read(entry: number, field: keyof typeof Field): number {
    return readInt64(this.file.bytes, entry * ENTRY_BYTES + Field[field]);
  }
}
