import { type ReadRecord, recordsOf } from '../support/batches.ts';
import { LOG_DIRECTORY, type Machine } from '../world/machine.ts';

/** The paths in a partition's folder, in order. */
export function filesOf({ disk }: Machine, folder: string): string[] {
  if (!disk.list(LOG_DIRECTORY).some(({ name }) => name === folder)) return [];
  const names = disk.list(`${LOG_DIRECTORY}/${folder}`).map(({ name }) => name);
  return names.map((name) => `${LOG_DIRECTORY}/${folder}/${name}`).sort();
}

export function segmentPaths(machine: Machine, folder: string): string[] {
  return filesOf(machine, folder).filter((path) => path.endsWith('.log'));
}

export function storedRecords(machine: Machine, folder: string): ReadRecord[] {
  return segmentPaths(machine, folder).flatMap((path) => recordsOf(machine.disk.readFile(path) as Buffer));
}
