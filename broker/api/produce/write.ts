import type { Appended } from '../../log/log.ts';
import type { ElementOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode, type Refusal } from '../../protocol/error-codes.ts';
import type { Produce } from '../../protocol/messages/produce.ts';
import type { ServedPartition } from '../../replication/served-partition.ts';
import type { LeaderHints } from '../cluster-view.ts';
import type { WriteTarget } from './refused-batches.ts';

type Response = ResponseOf<typeof Produce>;
type PartitionResponse = ElementOf<ElementOf<Response, 'responses'>, 'partitionResponses'>;

/** The fate of one partition's batch. */
export interface Write extends WriteTarget {
  readonly topicId: string;
  /** Until the write is acknowledged or fails, this is the error with which a timeout would answer. */
  errorCode: number;
  refusal: Refusal | undefined;
  replica: ServedPartition | undefined;
  appended: Appended | undefined;
}

export function partitionResponse(write: Write, version: number, hints: LeaderHints): PartitionResponse {
  const { topicId, index, errorCode, refusal, replica } = write;
  const appended = errorCode === ErrorCode.NONE ? write.appended : undefined;
  const usesAppendTime = replica?.config['message.timestamp.type'] === 'LogAppendTime';
  const isUnknownToClient = errorCode === ErrorCode.KAFKA_STORAGE_ERROR && version <= 3;
  return {
    index,
    errorCode: isUnknownToClient ? ErrorCode.NOT_LEADER_OR_FOLLOWER : errorCode,
    errorMessage: refusal?.message,
    recordErrors: refusal?.recordErrors,
    baseOffset: appended?.baseOffset ?? -1,
    logAppendTimeMs: usesAppendTime ? appended?.timestampMs : -1,
    logStartOffset: replica?.log.startOffset,
    currentLeader: errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER ? hints.leaderOf(topicId, index) : undefined,
  };
}
