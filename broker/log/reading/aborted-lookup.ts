import { BatchFlag, baseOffsetOf, hasFlag, producerIdOf } from '../../protocol/records/batch-header.ts';
import type { AbortedTransaction } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { Segment } from '../segments/segment.ts';

/** The aborted transactions that overlap the offsets, or a segment whose index must be loaded to tell. */
export function abortedBetween(content: LogContent, from: number, to: number): AbortedTransaction[] | Segment {
  const found: AbortedTransaction[] = [];
  for (let index = content.indexOf(from); index < content.segments.length; index++) {
    const segment = content.segments[index];
    if (segment?.abortedFrom === undefined || segment.abortedFrom >= to) continue;
    if (!segment.hasIndex) return segment;
    if (segment.index.aborted?.collect(from, to, found)) break;
  }
  return found;
}

/** Tells the batches of aborted transactions among those that the list was made for. */
export function abortedTest(aborted: readonly AbortedTransaction[]): (batch: Buffer) => boolean {
  const byProducer = new Map<number, AbortedTransaction[]>();
  for (const each of aborted) {
    const own = byProducer.get(each.producerId) ?? [];
    byProducer.set(each.producerId, own);
    own.push(each);
  }
  return (batch) => {
    if (!hasFlag(batch, BatchFlag.transactional)) return false;
    const offset = baseOffsetOf(batch);
    const own = byProducer.get(producerIdOf(batch)) ?? [];
    return own.some(({ firstOffset, markerOffset }) => firstOffset <= offset && offset < markerOffset);
  };
}
