import { isInternalTopic } from '../../metadata/topic-names.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { DeleteRecords } from '../../protocol/messages/delete-records.ts';
import type { WithPartitions } from '../../replication/part.ts';
import type { ServedPartition } from '../../replication/served-partition.ts';
import { deleteRecordsAccess } from '../access/record-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';
import { findReplica, findTopic, partitionsByTopic } from '../topic-lookup.ts';

const UP_TO_HIGH_WATERMARK = -1;

interface Result {
  readonly errorCode: number;
  readonly lowWatermark: number;
}

export const deleteRecords = defineHandler(
  DeleteRecords,
  deleteRecordsAccess,
  async (request, call: Call<WithPartitions>) => {
    const { context } = call;
    let giveUp = (): void => undefined;
    const givenUp = new Promise<void>((resolve) => {
      giveUp = resolve;
    });
    call.onInterrupt = () => giveUp();
    const timer = context.host.clock.after(Math.max(0, request.timeoutMs), giveUp);

    const asked = partitionsByTopic(
      request.topics,
      ({ name, partitions }) => [name, partitions],
      ({ partitionIndex }) => partitionIndex,
    );
    const topics = await Promise.all(
      asked.map(async ([name, partitions]) => {
        const topic = findTopic(context.image, 'name', name);
        const results = partitions.map(async ({ partitionIndex, offset }) => {
          const isInternal = typeof topic !== 'number' && isInternalTopic(name);
          const replica = isInternal
            ? ErrorCode.INVALID_TOPIC_EXCEPTION
            : findReplica(context, topic, partitionIndex, -1, 'leader');
          return {
            partitionIndex,
            ...(typeof replica === 'number' ? failure(replica) : await trim(replica, offset, givenUp)),
          };
        });
        return { name, partitions: await Promise.all(results) };
      }),
    );
    timer.cancel();
    return { topics };
  },
);

/** Succeeds once every live replica has dropped the records, so that no new leader brings them back. */
async function trim(replica: ServedPartition, asked: number, givenUp: Promise<void>): Promise<Result> {
  const policy = replica.config['cleanup.policy'];
  if (policy.includes('compact') && !policy.includes('delete')) return failure(ErrorCode.POLICY_VIOLATION);
  const offset = asked === UP_TO_HIGH_WATERMARK ? replica.highWatermark : asked;
  if (offset < 0 || offset > replica.highWatermark) return failure(ErrorCode.OFFSET_OUT_OF_RANGE);
  await replica.deleteRecordsBefore(offset);
  return new Promise((resolve) => {
    const finish = (result: Result): void => {
      stopWatching();
      resolve(result);
    };
    const judge = (): void => {
      const errorCode = replica.check(-1, 'leader');
      if (errorCode !== ErrorCode.NONE) finish(failure(errorCode));
      else if (replica.lowWatermark >= offset) finish({ errorCode, lowWatermark: replica.lowWatermark });
    };
    const stopWatching = replica.watch(judge);
    judge();
    void givenUp.then(() => finish({ errorCode: ErrorCode.REQUEST_TIMED_OUT, lowWatermark: replica.lowWatermark }));
  });
}

function failure(errorCode: number): Result {
  return { errorCode, lowWatermark: -1 };
}
