import { crc32c } from '@node-rs/crc32';
import type { Disk } from '../host/disk.ts';
import { FIRST_FORMAT, NEWEST_FORMAT, refuseNewerJson } from '../protocol/formats.ts';

/** Two lines: a JSON object with its format, and the CRC-32C of that line. Undefined if it is missing or damaged. */
export function readSealed<Content>(disk: Disk, path: string): Content | undefined {
  const [line = '', crc] = disk.readFile(path)?.toString().split('\n') ?? [];
  // Damage to the number itself is no later format, so the checksum is tried with each number that this release reads.
  for (let format = NEWEST_FORMAT; format >= FIRST_FORMAT && line !== ''; format--) {
    const text = line.replace(/^\{"format":\d/, `{"format":${format}`);
    if (crc === String(crc32c(text))) return JSON.parse(text) as Content;
  }
  refuseNewerJson(path, line);
  return undefined;
}

/** The file is either as before or whole. The caller syncs the directory. */
export async function writeSealed(disk: Disk, path: () => string, format: number, content: object): Promise<void> {
  const line = JSON.stringify({ format, ...content });
  const bytes = Buffer.from(`${line}\n${crc32c(line)}\n`);
  const file = disk.open(`${path()}.tmp`);
  try {
    file.write(bytes, 0);
    if (file.size() > bytes.length) await file.truncate(bytes.length);
    await file.sync();
  } finally {
    file.close();
  }
  disk.rename(`${path()}.tmp`, path());
}
