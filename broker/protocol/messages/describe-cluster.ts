import { bool, defineApi, int8, int16, int32, string, structs } from '../codec/schema.ts';
import { authorizedOperations } from '../shared-fields.ts';

export const DescribeCluster = defineApi({
  name: 'DescribeCluster',
  key: 60,
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 0,
  request: {
    includeClusterAuthorizedOperations: bool,
    endpointType: int8.since(1).default(1),
    includeFencedBrokers: bool.since(2),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.optional(),
    endpointType: int8.since(1).default(1),
    clusterId: string,
    controllerId: int32.default(-1),
    brokers: structs({ brokerId: int32, host: string, port: int32, rack: string.optional(), isFenced: bool.since(2) }),
    clusterAuthorizedOperations: authorizedOperations,
  },
});
