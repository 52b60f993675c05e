import { ErrorCode } from '../../protocol/error-codes.ts';
import { InitProducerId } from '../../protocol/messages/init-producer-id.ts';
import { initProducerIdAccess } from '../access/record-rules.ts';
import { defineHandler } from '../handler.ts';

export const initProducerId = defineHandler(InitProducerId, initProducerIdAccess, async (request, { services }) => {
  const { transactionalId, producerId, producerEpoch } = request;
  if (transactionalId === '' || (producerId === -1) !== (producerEpoch === -1))
    return failure(ErrorCode.INVALID_REQUEST);
  if (transactionalId !== null) return failure(ErrorCode.COORDINATOR_NOT_AVAILABLE);
  // As in Kafka, a producer without a transactional id gets a new id even if it names its old one.
  const id = await services.producerIds.take();
  return id === undefined ? failure(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS) : { producerId: id, producerEpoch: 0 };
});

function failure(errorCode: number): { errorCode: number; producerEpoch: number } {
  return { errorCode, producerEpoch: -1 };
}
