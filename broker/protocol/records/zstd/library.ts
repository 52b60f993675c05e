/** The reference zstd, in one of its two builds. Malformed input throws; output beyond `maxBytes` gives undefined. */
export interface ZstdLibrary {
  compress(plain: Buffer, level?: number): Buffer;
  /** The result may be overwritten by the next call. */
  decompress(packed: Buffer, maxBytes: number): Buffer | undefined;
  /** For what is likely to be large. The result shares its memory with nothing that is used again. */
  decompressLarge(packed: Buffer, maxBytes: number): Buffer | undefined;
}
