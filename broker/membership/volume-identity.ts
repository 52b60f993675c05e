import { dirname } from 'node:path';
import type { Disk } from '../host/disk.ts';
import { FIRST_FORMAT, readableFormat } from '../protocol/formats.ts';

const FILE_NAME = 'meta.properties';

/** Whose a volume is, and which format it has. Every release reads this before it writes to the volume. */
export class VolumeIdentity {
  readonly #disk: Disk;
  readonly #directory: string;
  readonly #brokerId: number;
  #clusterId: string | undefined;
  #format = FIRST_FORMAT;

  constructor(disk: Disk, directory: string, brokerId: number) {
    this.#disk = disk;
    this.#directory = directory;
    this.#brokerId = brokerId;
  }

  /** Undefined for a new volume. */
  get clusterId(): string | undefined {
    return this.#clusterId;
  }

  /** What files on the volume are written in. It follows the cluster's format, once the mark of that is durable. */
  get format(): number {
    return this.#format;
  }

  /** Throws if the volume is not this broker's to use. */
  load(): void {
    const path = `${this.#directory}/${FILE_NAME}`;
    const lines = this.#disk.readFile(path)?.toString().split('\n');
    if (lines === undefined) return;
    const property = (key: string): string | undefined =>
      lines
        .find((line) => line.startsWith(`${key}=`))
        ?.slice(key.length + 1)
        .trim();
    this.#format = readableFormat(path, Number(property('tidemark.format')));
    const [clusterId, owner] = [property('cluster.id'), property('node.id')];
    if (!clusterId || owner === undefined) throw new Error(`${path} lacks cluster.id or node.id: it is damaged`);
    if (owner !== String(this.#brokerId)) {
      throw new Error(`${path} belongs to broker ${owner}, but node.id is ${this.#brokerId}`);
    }
    this.#clusterId = clusterId;
  }

  /** Claims a new volume, or raises the format. The file is either as before or whole. Make one call at a time. */
  async write(clusterId: string, format: number): Promise<void> {
    const [disk, directory] = [this.#disk, this.#directory];
    const temporary = `${directory}/.${FILE_NAME}`;
    await syncAncestors(disk, directory);
    await disk.remove(temporary);
    const file = disk.open(temporary);
    try {
      file.write(Buffer.from(`tidemark.format=${format}\ncluster.id=${clusterId}\nnode.id=${this.#brokerId}\n`), 0);
      await file.sync();
    } finally {
      file.close();
    }
    disk.rename(temporary, `${directory}/${FILE_NAME}`);
    await disk.syncDirectory(directory);
    this.#clusterId = clusterId;
    this.#format = format;
  }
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
