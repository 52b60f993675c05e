import { initProducerIdAccess } from '../../api/access/record-rules.ts';
import type { Call } from '../../api/handler.ts';
import { defineHandler } from '../../api/handler.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { InitProducerId } from '../../protocol/messages/init-producer-id.ts';
import type { WithProducerIds } from '../producer-ids.ts';
import type { WithTransactions } from '../transactions.ts';
import { errorCodeOf } from './add-and-end.ts';

const FIRST_VERSION_WITH_FENCED = 4;

export const initProducerId = defineHandler(
  InitProducerId,
  initProducerIdAccess,
  async (request, { context, version }: Call<WithProducerIds & WithTransactions>) => {
    const { transactionalId, producerId, producerEpoch } = request;
    if (transactionalId === '' || (producerId === -1) !== (producerEpoch === -1))
      return failure(ErrorCode.INVALID_REQUEST);
    if (transactionalId !== null) {
      const claimed = producerId === -1 ? undefined : { producerId, producerEpoch };
      const producer = await context.transactions.onCoordinator((coordinator) =>
        coordinator.init(transactionalId, request.transactionTimeoutMs, claimed),
      );
      return producer.ok ? producer.value : failure(errorCodeOf(producer, version >= FIRST_VERSION_WITH_FENCED));
    }
    // As in Kafka, a producer without a transactional id gets a new id even if it names its old one.
    const id = await context.producerIds.take();
    return id === undefined ? failure(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS) : { producerId: id, producerEpoch: 0 };
  },
);

function failure(errorCode: number): { errorCode: number; producerEpoch: number } {
  return { errorCode, producerEpoch: -1 };
}
