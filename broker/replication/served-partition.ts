import type { Appended, EpochEnd, LogReader } from '../log/log.ts';
import type { OrRefusal } from '../protocol/error-codes.ts';
import type { Ending } from '../protocol/records/marker.ts';
import type { TopicConfig } from '../settings/topic-config.ts';
import type { FetchTrails } from './fetch-trails.ts';

export type Cancel = () => void;

/** A replica on this broker, as the handlers of client requests see it. */
export interface ServedPartition {
  readonly config: TopicConfig;
  /** For reading, below `highWatermark`. */
  readonly log: LogReader;
  readonly isLeader: boolean;
  readonly leaderEpoch: number;
  readonly highWatermark: number;
  /** False while a new leader's high watermark may still be below one that clients have seen. */
  readonly highWatermarkIsCurrent: boolean;

  /** The error code for a request that names this leader epoch (-1 for none), or NONE if it may be served. */
  check(leaderEpoch: number, needs: 'leader' | 'replica'): number;
  /** Like the log's, but a leader's own epoch counts before its first write. Undefined for an epoch yet to come. */
  endOfEpoch(epoch: number): EpochEnd | undefined;
  /** Appends one validated batch, if this replica leads and may take writes. */
  append(batch: Buffer, acks: 'leader' | 'all'): OrRefusal<Appended>;
  /** The same for a transaction's marker. To know that it is safe, wait for the log's end to be acknowledged. */
  appendMarker(ending: Ending): OrRefusal<null>;
  /**
   * Call right after `append`. `done` gets NONE once the write may be acknowledged, or an error code once that can no
   * longer be known. It is called at most once, perhaps before this returns.
   */
  whenAcknowledged(nextOffset: number, acks: 'leader' | 'all', done: (errorCode: number) => void): Cancel;
  /** A consumer is sent this many bytes of its records. */
  noteFetched(bytes: number): void;
  /** Those of the whole broker, and this replica's number among them. */
  readonly fetchTrails: FetchTrails;
  readonly trailNumber: number;
  /** The least start offset among the live replicas, as the leader knows them. */
  readonly lowWatermark: number;
  /** For the leader. Resolves once its own new start offset is durable. */
  deleteRecordsBefore(offset: number): Promise<void>;
  /** Calls `changed` whenever the high or low watermark rises, the leader epoch changes or the replica goes away. */
  watch(changed: () => void): Cancel;
}

export interface ServedPartitions {
  /** Undefined unless this broker is registered and holds a replica. */
  find(topicId: string, partition: number): ServedPartition | undefined;
}
