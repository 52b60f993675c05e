// The formats that a simulated cluster has stored, read as an earlier release would find them.
import { headOfFirstFormat } from '../../support/first-format.ts';
import { LOG_DIRECTORY, type Machine } from '../../world/machine.ts';
import type { World } from '../../world/world.ts';

/** Call it before any broker starts. */
export function formAtFirstFormat({ api }: World): void {
  api.restore(new Map([['state/tidemark', { version: 'first', json: JSON.stringify(headOfFirstFormat()) }]]));
}

/** By `kind/name`. */
export function formatsInStore({ api }: World): Record<string, number> {
  return Object.fromEntries([...api.backUp()].map(([key, { json }]) => [key, JSON.parse(json).format ?? 1]));
}

/** Undefined for a volume that has no mark. */
export function markOfVolume({ disk }: Machine): number | undefined {
  return formatIn(disk.readFile(`${LOG_DIRECTORY}/meta.properties`), /^tidemark\.format=(\d+)/);
}

/** Those of the checkpoints, the mark of a clean shutdown and the time. */
export function formatsOfSealedFiles({ disk }: Machine): number[] {
  if (disk.readFile(`${LOG_DIRECTORY}/meta.properties`) === undefined) return [];
  return disk
    .list(LOG_DIRECTORY)
    .map(({ name, isDirectory }) => `${LOG_DIRECTORY}/${name}${isDirectory ? '/log.checkpoint' : ''}`)
    .flatMap((path) => formatIn(disk.readFile(path), /^\{"format":(\d+)/) ?? []);
}

function formatIn(content: Buffer | undefined, pattern: RegExp): number | undefined {
  const [, digits] = pattern.exec(content?.toString('latin1', 0, 32) ?? '') ?? [];
  return digits === undefined ? undefined : Number(digits);
}
