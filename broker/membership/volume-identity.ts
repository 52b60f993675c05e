import { dirname } from 'node:path';
import type { Disk } from '../host/disk.ts';
import { FORMAT, refuseNewerFormat } from '../protocol/formats.ts';

const FILE_NAME = 'meta.properties';

/** The cluster that the volume belongs to, or undefined for a new one. Throws if it is not this broker's to use. */
export function readVolumeCluster(disk: Disk, directory: string, brokerId: number): string | undefined {
  const path = `${directory}/${FILE_NAME}`;
  const text = disk.readFile(path)?.toString();
  if (text === undefined) return undefined;
  const property = (key: string): string | undefined =>
    text
      .split('\n')
      .find((line) => line.startsWith(`${key}=`))
      ?.slice(key.length + 1)
      .trim();
  const [format, clusterId, owner] = [property('tidemark.format'), property('cluster.id'), property('node.id')];
  refuseNewerFormat(path, Number(format));
  if (format !== String(FORMAT) || !clusterId || owner === undefined) {
    throw new Error(`${path} lacks tidemark.format, cluster.id or node.id: it is damaged, or is not Tidemark's`);
  }
  if (owner !== String(brokerId)) throw new Error(`${path} belongs to broker ${owner}, but node.id is ${brokerId}`);
  return clusterId;
}

export async function claimVolume(disk: Disk, directory: string, brokerId: number, clusterId: string): Promise<void> {
  const temporary = `${directory}/.${FILE_NAME}`;
  await syncAncestors(disk, directory);
  await disk.remove(temporary);
  const file = disk.open(temporary);
  try {
    file.write(Buffer.from(`tidemark.format=${FORMAT}\ncluster.id=${clusterId}\nnode.id=${brokerId}\n`), 0);
    await file.sync();
  } finally {
    file.close();
  }
  disk.rename(temporary, `${directory}/${FILE_NAME}`);
  await disk.syncDirectory(directory);
}

/** The broker may have just made the directory, and a power cut would take all that is in it along. */
async function syncAncestors(disk: Disk, directory: string): Promise<void> {
  for (let child = directory; dirname(child) !== child; child = dirname(child)) {
    await disk.syncDirectory(dirname(child)).catch((error: NodeJS.ErrnoException) => {
      // Then the broker made nothing there.
      if (!['EACCES', 'EPERM', 'EROFS', 'EINVAL'].includes(error.code ?? '')) throw error;
    });
  }
}
