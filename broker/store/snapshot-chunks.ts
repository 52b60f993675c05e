import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';

/** 512 KiB once in base64. */
const CHUNK_BYTES = 384 * 1024;
const MAX_SNAPSHOT_BYTES = 256 * 1024 * 1024;

export interface SnapshotReference {
  readonly version: number;
  readonly checksum: string;
  readonly chunks: number;
}

export interface Chunk {
  readonly format: number;
  readonly data: string;
}

export function splitSnapshot(
  { format, version }: { format: number; version: number },
  text: string,
): { reference: SnapshotReference; chunks: Chunk[] } {
  // The fastest level: a failover waits for this.
  const compressed = gzipSync(text, { level: 1 });
  const chunks: Chunk[] = [];
  for (let at = 0; at < compressed.length; at += CHUNK_BYTES) {
    chunks.push({ format, data: compressed.toString('base64', at, at + CHUNK_BYTES) });
  }
  return { reference: { version, checksum: checksumOf(compressed), chunks: chunks.length }, chunks };
}

/** Undefined if a chunk is missing or damaged. */
export function joinSnapshot(reference: SnapshotReference, chunks: (Partial<Chunk> | undefined)[]): string | undefined {
  const compressed = Buffer.concat(chunks.map((chunk) => Buffer.from(String(chunk?.data ?? ''), 'base64')));
  if (checksumOf(compressed) !== reference.checksum) return undefined;
  return gunzipSync(compressed, { maxOutputLength: MAX_SNAPSHOT_BYTES }).toString();
}

export function chunkNames(clusterName: string, { version, checksum, chunks }: SnapshotReference): string[] {
  return Array.from({ length: chunks }, (_, index) => `${clusterName}.${version}-${checksum}-${index}`);
}

/** The metadata version in a chunk's name, or undefined for any other name. */
export function chunkVersion(clusterName: string, name: string): number | undefined {
  if (!name.startsWith(`${clusterName}.`)) return undefined;
  const match = /^(\d+)-[0-9a-f]{16}-\d+$/.exec(name.slice(clusterName.length + 1));
  return match === null ? undefined : Number(match[1]);
}

function checksumOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex').slice(0, 16);
}
