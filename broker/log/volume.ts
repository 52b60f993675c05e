import type { Host } from '../host/host.ts';
import type { ArrivalMemory } from './arrivals/arrival-memory.ts';
import type { DirectorySync } from './files/directory-sync.ts';
import type { DiskQueue } from './files/disk-queue.ts';
import type { DiskSpace } from './files/disk-space.ts';
import type { OpenFiles } from './files/open-files.ts';
import type { Pace } from './pace.ts';
import type { ProducerBudget } from './producers/producer-budget.ts';
import type { ProducerMemory } from './producers/producer-memory.ts';
import type { CheckpointRounds } from './recovery/checkpoint-rounds.ts';
import type { Scanner } from './segments/batch-scan.ts';
import type { IndexMemory } from './segments/index-memory.ts';
import type { CacheAge } from './segments/warm-ranges.ts';
import type { WriteBehind } from './upkeep/write-behind.ts';

/** What all logs on a volume share. */
export interface Volume {
  readonly host: Omit<Host, 'network'>;
  readonly directory: string;
  /** The format to write. It rises after the cluster's has, and never falls. */
  readonly format: () => number;
  readonly openFiles: OpenFiles;
  /** Producers may wait for a flush, so flushes do not queue behind checkpoints and truncations. */
  readonly queues: Readonly<Record<'flushes' | 'changes', DiskQueue>>;
  readonly directorySync: DirectorySync;
  readonly scanner: Scanner;
  readonly indexMemory: IndexMemory;
  readonly arrivalMemory: ArrivalMemory;
  readonly cacheAge: CacheAge;
  readonly space: DiskSpace;
  readonly checkpoints: CheckpointRounds;
  readonly pace: Pace;
  readonly writeBehind: WriteBehind;
  /** Whether writes of the last run that were not synced may be gone. */
  mayHaveRebooted: boolean;
  readonly damageCounts: { repairedRanges: number; setAside: number };
  /** The folders in which `.damaged` files were found at recovery, or have been put since. */
  readonly homesWithDamagedFiles: WeakSet<object>;
  readonly producerMemory: ProducerMemory;
  readonly producerBudget: ProducerBudget | undefined;
}

/** One log's directory. It moves when the log is set aside or deleted. */
export interface LogHome {
  readonly volume: Volume;
  path: string;
}
