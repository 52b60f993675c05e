import { crc32c } from '@node-rs/crc32';
import type { Disk } from '../host/disk.ts';
import { FORMAT, refuseNewerJson } from '../protocol/formats.ts';

/** Two lines: a JSON object with its format, and the CRC-32C of that line. Undefined if it is missing or damaged. */
export function readSealed<Content>(disk: Disk, path: string): Content | undefined {
  const [line = '', crc] = disk.readFile(path)?.toString().split('\n') ?? [];
  // Damage to the number itself is no later format.
  const asOurs = line.replace(/^\{"format":\d/, `{"format":${FORMAT}`);
  if (asOurs !== line && crc === String(crc32c(asOurs))) return JSON.parse(asOurs) as Content;
  refuseNewerJson(path, line);
  return line !== '' && crc === String(crc32c(line)) ? (JSON.parse(line) as Content) : undefined;
}

/** The file is either as before or whole. The caller syncs the directory. */
export async function writeSealed(disk: Disk, path: () => string, content: object): Promise<void> {
  const line = JSON.stringify({ format: FORMAT, ...content });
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
