import type { StateBudget } from '../coordination/state-budget.ts';
import type { Host } from '../host/host.ts';
import type { ClusterImage } from '../metadata/image.ts';
import { ErrorCode, refuse } from '../protocol/error-codes.ts';
import type { GroupConfig } from '../settings/group-settings.ts';
import type { GroupRecord } from './record-codec.ts';
import type { ScanQueue } from './scan-queue.ts';

export const OUT_OF_MEMORY = refuse(
  ErrorCode.GROUP_MAX_SIZE_REACHED,
  "The groups of this group's partition of __consumer_offsets would exceed offsets.partition.max.memory.bytes.",
);

/** What the groups of one partition of __consumer_offsets share. `Written` is the records that their user may append. */
export interface GroupServices<Written extends GroupRecord = GroupRecord> {
  readonly host: Pick<Host, 'clock' | 'random' | 'logger'>;
  readonly config: GroupConfig;
  readonly budget: StateBudget;
  readonly scans: ScanQueue;
  readonly journal: {
    readonly maxBatchBytes: number;
    /** All of the records or none. Gives an error code. */
    append(records: readonly Written[]): number;
    /** Resolves to an error code, which is NONE once all that has been appended is acknowledged. */
    acknowledged(): Promise<number>;
  };
  /** The newest image. */
  image(): ClusterImage;
}
