import { ErrorCode } from '../../protocol/error-codes.ts';
import { DescribeCluster } from '../../protocol/messages/describe-cluster.ts';
import { anyone } from '../access/rule.ts';
import { advertisedControllerId, clusterOperations, endpointOf, liveEndpoints } from '../cluster-view.ts';
import { defineHandler } from '../handler.ts';

const BROKER_ENDPOINTS = 1;
const CONTROLLER_ENDPOINTS = 2;

export const describeCluster = defineHandler(DescribeCluster, anyone, (request, call) => {
  const { endpointType, includeFencedBrokers, includeClusterAuthorizedOperations } = request;
  if (endpointType !== BROKER_ENDPOINTS) {
    return {
      errorCode:
        endpointType === CONTROLLER_ENDPOINTS
          ? ErrorCode.MISMATCHED_ENDPOINT_TYPE
          : ErrorCode.UNSUPPORTED_ENDPOINT_TYPE,
      errorMessage: `This is a broker's endpoint, of type ${BROKER_ENDPOINTS}, and not one of type ${endpointType}.`,
    };
  }
  const { image } = call.context;
  return {
    clusterId: image.clusterId,
    controllerId: advertisedControllerId(call, liveEndpoints(image, call.listenerName)),
    brokers: [...image.brokers.values()].flatMap((broker) => {
      const endpoint = endpointOf(broker, call.listenerName);
      if (endpoint === undefined || (broker.fenced && !includeFencedBrokers)) return [];
      return [{ ...endpoint, brokerId: broker.id, isFenced: broker.fenced }];
    }),
    clusterAuthorizedOperations: includeClusterAuthorizedOperations ? clusterOperations(call) : undefined,
  };
});
