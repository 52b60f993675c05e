import { crc32c } from '@node-rs/crc32';
import type { Disk } from '../host/disk.ts';

/** The format of the checkpoints and the shutdown marker. */
const LOG_FORMAT = 1;

/** A later release wrote the file. It must be left as it is. */
export class NewerLogFormatError extends Error {}

/** Two lines: a JSON object with its format, and the CRC-32C of that line. Undefined if it is missing or damaged. */
export function readSealed<Content>(disk: Disk, path: string): Content | undefined {
  const [line = '', crc] = disk.readFile(path)?.toString().split('\n') ?? [];
  if (line === '' || crc !== String(crc32c(line))) return undefined;
  const content = JSON.parse(line) as Content & { format: number };
  if (content.format === LOG_FORMAT) return content;
  throw new NewerLogFormatError(
    `${path} has format ${content.format}, but this release reads only up to ${LOG_FORMAT}`,
  );
}

/** The file is either as before or whole. The caller syncs the directory. */
export async function writeSealed(disk: Disk, path: () => string, content: object): Promise<void> {
  const line = JSON.stringify({ format: LOG_FORMAT, ...content });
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
