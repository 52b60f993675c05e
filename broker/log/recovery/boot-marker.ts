// A killed process loses nothing that it has written, and a machine that went down may have. So only after a reboot can
// zeroes in a log's unsynced end be a write that was never finished, rather than damage.
import type { Disk } from '../../host/disk.ts';

const FILE_NAME = '.boot';

/** True also where there is no telling. */
export function mayHaveRebooted(disk: Disk, directory: string): boolean {
  const bootId = disk.bootId();
  return bootId === undefined || disk.readFile(`${directory}/${FILE_NAME}`)?.toString() !== bootId;
}

/** Call it once no log awaits judgement on what the last boot left. It needs no sync, since it is void after a reboot. */
export function markBoot(disk: Disk, directory: string): void {
  const file = disk.open(`${directory}/${FILE_NAME}`);
  try {
    file.write(Buffer.from(disk.bootId() ?? ''), 0);
  } finally {
    file.close();
  }
}
