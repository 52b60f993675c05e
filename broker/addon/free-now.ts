/** Gives the memory back without waiting for a collection, and empties every view of it. On Node 20 it does nothing. */
export function freeNow(memory: ArrayBufferLike): void {
  (memory as { transfer?(length: number): unknown }).transfer?.(0);
}
