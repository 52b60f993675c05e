import { crc32c } from '@node-rs/crc32';
import { addon } from '../../addon/addon.ts';

export function portableCrcOfRange(bytes: Buffer, start: number, end: number): number {
  return crc32c(bytes.subarray(start, end));
}

/** CRC-32C. Each replica checks every byte, and the addon does that several times as fast as the library. */
export const crcOfRange: typeof portableCrcOfRange = addon?.crc32c ?? portableCrcOfRange;
