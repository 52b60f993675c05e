import type { Disk } from '../../../broker/host/disk.ts';

export const quiet = { debug() {}, info() {}, warn() {}, error() {} };

/** Every file below the folder, for showing that none was touched. */
export function contentsOf(disk: Disk, folder: string): Record<string, string | undefined> {
  const entries = disk.list(folder).flatMap(({ name, isDirectory }) => {
    const path = `${folder}/${name}`;
    return isDirectory ? Object.entries(contentsOf(disk, path)) : [[path, disk.readFile(path)?.toString('hex')]];
  });
  return Object.fromEntries(entries);
}

export function overwrite(disk: Disk, path: string, content: string | Buffer, position = 0): void {
  const file = disk.open(path);
  file.write(Buffer.from(content), position);
  file.close();
}
