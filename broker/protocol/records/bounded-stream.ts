import type { Transform } from 'node:stream';
import { freeNow } from '../../addon/free-now.ts';
import { joined } from './codec.ts';

const CHUNK_BYTES = 256 * 1024;
/** Output beyond this is first only counted, so that a batch which proves too large has cost time but no memory. */
const KEPT_BYTES = 8 * 1024 * 1024;

export type OpenStream = (options: { chunkSize: number }) => Transform;

/** Runs one of `node:zlib`'s decompressors, off the loop. Undefined if it yields more than `maxBytes`. */
export async function decompressByStream(
  open: OpenStream,
  packed: Buffer,
  maxBytes: number,
): Promise<Buffer | undefined> {
  const first = await run(open({ chunkSize: CHUNK_BYTES }), packed, maxBytes, KEPT_BYTES);
  if (first === undefined || first.bytes <= KEPT_BYTES) return first && joined(first.chunks);
  const second = await run(open({ chunkSize: first.bytes + 1 }), packed, maxBytes, maxBytes);
  return second && joined(second.chunks);
}

function run(
  stream: Transform,
  packed: Buffer,
  maxBytes: number,
  keptBytes: number,
): Promise<{ bytes: number; chunks: Buffer[] } | undefined> {
  return new Promise((resolve, reject) => {
    const output = { bytes: 0, chunks: [] as Buffer[] };
    stream.on('error', reject).on('end', () => resolve(output));
    stream.on('data', (chunk: Buffer) => {
      output.bytes += chunk.length;
      output.chunks.push(chunk);
      if (output.bytes > keptBytes) for (const unwanted of output.chunks.splice(0)) free(unwanted);
      if (output.bytes <= maxBytes) return;
      stream.destroy();
      resolve(undefined);
    });
    stream.end(packed);
  });
}

/**
 * Left to the collector, the chunks of refused batches pile up to tens of megabytes. The stream gives out views of one
 * buffer until that is full, and never comes back to it.
 */
function free({ buffer, byteOffset, length }: Buffer): void {
  const endsItsBuffer = buffer.byteLength === CHUNK_BYTES && byteOffset + length === CHUNK_BYTES;
  if (endsItsBuffer) freeNow(buffer);
}
