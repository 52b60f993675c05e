import { lstat, opendir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { SetAsideFile, SetAsideOnVolume } from '../../../admin-api/contract.ts';
import { ASIDE_PREFIX, DAMAGED_SUFFIX, parseLostFileName } from '../../log/files/file-names.ts';
import type { LogStore } from '../../log/log.ts';

/** For each kind, so that many damaged files cannot crowd out a loss. */
export const MAX_LISTED_FILES = 5000;
/** So a small volume is read whole, which also finds what a person has put there. */
export const FOLDERS_READ_ANYWAY = 100;

/**
 * Finds what was set aside on a volume, by any run of any release. Each folder that it reads costs a turn of the
 * loop, so it passes over those that the store vouches for.
 * It makes one call at a time, off the loop, and follows no link. It rejects only if `directory` cannot be read.
 */
export async function scanVolume(
  directory: string,
  store: Pick<LogStore, 'setAsideFolders' | 'lacksDamagedFiles'>,
): Promise<SetAsideOnVolume> {
  const unusedFolders = new Set(store.setAsideFolders());
  let folders = 0;
  const totals = { lost: { files: 0, bytes: 0 }, damaged: { files: 0, bytes: 0 }, log: { files: 0, bytes: 0 } };
  const byFolder = new Map<string, SetAsideFile[]>();
  // A few entries at a time, since a volume can have a hundred thousand folders.
  for await (const entry of await opendir(directory, { bufferSize: 512 })) {
    if (!entry.isDirectory()) continue;
    const folder = entry.name;
    const isSetAside = folder.startsWith(ASIDE_PREFIX) || unusedFolders.has(folder);
    if (++folders > FOLDERS_READ_ANYWAY && !isSetAside && store.lacksDamagedFiles(folder)) continue;
    for await (const file of isSetAside ? wholeLog(directory, folder) : damagedFiles(directory, folder)) {
      const total = totals[file.kind];
      total.bytes += file.bytes;
      if (total.files++ >= MAX_LISTED_FILES) continue;
      if (byFolder.get(folder)?.push(file) === undefined) byFolder.set(folder, [file]);
    }
  }
  return { totals, files: [...byFolder.keys()].sort().flatMap((folder) => byFolder.get(folder) ?? []) };
}

async function* wholeLog(directory: string, folder: string): AsyncGenerator<SetAsideFile> {
  let bytes = 0;
  for (const name of await namesIn(join(directory, folder)))
    bytes += (await sizeOf(join(directory, folder, name))) ?? 0;
  yield { path: folder, kind: 'log', bytes };
}

async function* damagedFiles(directory: string, folder: string): AsyncGenerator<SetAsideFile> {
  const [, topic, partition] = /^(.+)-(\d{1,9})$/.exec(folder) ?? [];
  if (topic === undefined) return;
  const names = await namesIn(join(directory, folder));
  for (const name of names.filter((each) => each.endsWith(DAMAGED_SUFFIX)).sort()) {
    const path = `${folder}/${name}`;
    const bytes = await sizeOf(join(directory, path));
    if (bytes === undefined) continue;
    const offsets = parseLostFileName(name);
    if (offsets === undefined) yield { path, kind: 'damaged', bytes };
    else yield { path, kind: 'lost', bytes, lost: { topic, partition: Number(partition), ...offsets } };
  }
}

/** A folder may be deleted during the scan, and one that is unreadable must not hide the others. */
function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => []);
}

/** Undefined unless it is a plain file, and still there. */
function sizeOf(path: string): Promise<number | undefined> {
  return lstat(path).then(
    (stats) => (stats.isFile() ? stats.size : undefined),
    () => undefined,
  );
}
