import { readSealed, writeSealed } from '../../files/sealed-file.ts';
import type { Disk } from '../../host/disk.ts';
import type { Log } from '../log.ts';
import type { Volume } from '../volume.ts';

const FILE_NAME = '.clean-shutdown';

/** Written once every log is synced and closed. */
export interface CleanMarker {
  readonly brokerEpoch: number;
  readonly logs: readonly (readonly [topicId: string, partition: number, startOffset: number, endOffset: number])[];
}

export function readCleanMarker(disk: Disk, directory: string): CleanMarker | undefined {
  return readSealed<CleanMarker>(disk, `${directory}/${FILE_NAME}`);
}

/** Call it before any log is written to, so that a crash of this run cannot pass for a clean stop. */
export async function removeCleanMarker(disk: Disk, directory: string): Promise<void> {
  await disk.remove(`${directory}/${FILE_NAME}`);
  await disk.syncDirectory(directory);
}

export async function writeCleanMarker(volume: Volume, brokerEpoch: number, logs: Log[]): Promise<void> {
  const { host, directory } = volume;
  const marker: CleanMarker = {
    brokerEpoch,
    logs: logs.flatMap(({ id, startOffset, endOffset }) =>
      endOffset === 0 ? [] : [[id.topicId, id.partition, startOffset, endOffset] as const],
    ),
  };
  await writeSealed(host.disk, () => `${directory}/${FILE_NAME}`, volume.format(), marker);
  await host.disk.syncDirectory(directory);
}

export function holdsAllOf(
  marker: CleanMarker,
  find: (topicId: string, partition: number) => Log | undefined,
): boolean {
  return marker.logs.every(([topicId, partition, startOffset, endOffset]) => {
    const log = find(topicId, partition);
    return (
      log !== undefined &&
      !log.failed &&
      !log.lacksFirstSegments &&
      log.startOffset <= startOffset &&
      log.endOffset === endOffset
    );
  });
}
