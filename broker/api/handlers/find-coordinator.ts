import { ErrorCode } from '../../protocol/error-codes.ts';
import { FindCoordinator } from '../../protocol/messages/find-coordinator.ts';
import { defineHandler } from '../handler.ts';

const NO_COORDINATOR = {
  errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE,
  errorMessage: 'This broker coordinates no groups or transactions.',
  nodeId: -1,
  port: -1,
};

/** Advertised although there is no coordinator, because librdkafka before 2.11.1 uses lz4 only if it is. */
export const findCoordinator = defineHandler(FindCoordinator, (request) => ({
  ...NO_COORDINATOR,
  coordinators: request.coordinatorKeys.map((key) => ({ key, ...NO_COORDINATOR })),
}));
