import { freeNow } from '../../addon/free-now.ts';
import { accept, ErrorCode, type OrRefusal, type Refusal, refuse } from '../error-codes.ts';
import { BATCH_HEADER_BYTES, codecIdOf } from './batch-header.ts';
import type { Codec } from './codec.ts';
import { gzip } from './gzip.ts';
import { lz4 } from './lz4.ts';
import { inTurn } from './off-loop.ts';
import { snappy } from './snappy.ts';
import { zstd } from './zstd/codec.ts';

/** In the order of their ids in a batch's attributes. */
export const COMPRESSIONS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/**
 * For reading stored batches. Each kept to the limits of the day on which it was produced, and must stay readable if
 * those are lowered. No codec allocates more than a batch needs.
 */
export const MAX_DECOMPRESSED_BYTES = 2 ** 31 - 1;

/** Output of this size never shares its memory. */
const LARGE_BYTES = 1024 * 1024;

const CODECS: Record<Exclude<Compression, 'none'>, Codec> = { gzip, snappy, lz4, zstd };
/** About a millisecond of work. Less is not worth a copy and a hop to another thread. */
const INLINE_BYTES = { gzip: 256 * 1024, snappy: 1024 * 1024, lz4: 1024 * 1024, zstd: 1024 * 1024 } as const;

export function compress(compression: Compression, plain: Buffer): Buffer {
  return compression === 'none' ? plain : CODECS[compression].compress(plain);
}

/** How much more may be decompressed on the loop before it has turned. */
export interface InlineBudget {
  readonly isSpent: boolean;
  spend(bytes: number): void;
}

/**
 * Calls `use` with the batch and its uncompressed records, which it must not keep.
 * A large batch is copied and decompressed off the loop: then the result is a promise, and `use` gets the copy.
 */
export function withRecords<Value>(
  batch: Buffer,
  maxBytes: number,
  use: (batch: Buffer, records: Buffer) => OrRefusal<Value>,
  { inlineBudget: budget, sender }: { readonly inlineBudget?: InlineBudget; readonly sender?: object } = {},
): OrRefusal<Value> | Promise<OrRefusal<Value>> {
  const compression = COMPRESSIONS[codecIdOf(batch)];
  if (compression === undefined) {
    return refuse(ErrorCode.UNSUPPORTED_COMPRESSION_TYPE, `The batch names the unknown codec ${codecIdOf(batch)}.`);
  }
  if (compression === 'none') return use(batch, batch.subarray(BATCH_HEADER_BYTES));

  if (batch.length <= INLINE_BYTES[compression] / 4 && !budget?.isSpent) {
    const records = decompressInline(batch, compression, Math.min(maxBytes, INLINE_BYTES[compression]));
    budget?.spend((records.ok ? records.value?.length : undefined) ?? INLINE_BYTES[compression]);
    if (!records.ok) return records;
    if (records.value) return use(batch, records.value);
  }
  const copy = Buffer.from(batch);
  return inTurn(async () => {
    const records = await decompressOffLoop(compression, copy.subarray(BATCH_HEADER_BYTES), maxBytes);
    if (!records.ok) return records;
    const outcome = use(copy, records.value);
    freeIfLarge(records.value);
    return outcome;
  }, sender);
}

/**
 * For what `decompressOffLoop` gave. The collector does not count the memory of a native library's output, and would
 * let a gigabyte of large batches pile up.
 */
export function freeIfLarge(plain: Buffer): void {
  if (plain.length > LARGE_BYTES) freeNow(plain.buffer);
}

/** Call it `inTurn`, like `compressOffLoop`. */
export async function decompressOffLoop(
  compression: Compression,
  packed: Buffer,
  maxBytes: number,
): Promise<OrRefusal<Buffer>> {
  try {
    const plain = compression === 'none' ? packed : await CODECS[compression].decompressOffLoop(packed, maxBytes);
    if (plain !== undefined) return accept(plain);
    return decompressesPast(maxBytes);
  } catch (error) {
    return malformed(compression, error);
  }
}

export function decompressesPast(maxBytes: number): Refusal {
  const limit = 'max.decompressed.batch.bytes';
  const message = `The batch decompresses to over ${maxBytes} bytes: more than ${limit}, and more than the topic takes uncompressed.`;
  return { ...refuse(ErrorCode.MESSAGE_TOO_LARGE, message), limit };
}

export async function compressOffLoop(compression: Compression, plain: Buffer, level?: number): Promise<Buffer> {
  return compression === 'none' ? plain : CODECS[compression].compressOffLoop(plain, level);
}

function decompressInline(batch: Buffer, name: keyof typeof CODECS, maxBytes: number): OrRefusal<Buffer | undefined> {
  try {
    return accept(CODECS[name].decompress(batch.subarray(BATCH_HEADER_BYTES), maxBytes));
  } catch (error) {
    return malformed(name, error);
  }
}

function malformed(compression: Compression, error: unknown): Refusal {
  return refuse(ErrorCode.INVALID_RECORD, `The batch cannot be read as ${compression}: ${(error as Error).message}`);
}
