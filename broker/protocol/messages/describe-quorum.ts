import { defineApi, int16, int32, int64, string, structs, uint16, uuid } from '../codec/schema.ts';

const error = { errorCode: int16, errorMessage: string.since(2).nullable() };
const replicas = structs({
  replicaId: int32,
  replicaDirectoryId: uuid.since(2),
  logEndOffset: int64,
  lastFetchTimestamp: int64.since(1).default(-1),
  lastCaughtUpTimestamp: int64.since(1).default(-1),
});

export const DescribeQuorum = defineApi({
  name: 'DescribeQuorum',
  key: 55,
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 0,
  request: { topics: structs({ topicName: string, partitions: structs({ partitionIndex: int32 }) }) },
  response: {
    ...error,
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        ...error,
        leaderId: int32,
        leaderEpoch: int32,
        highWatermark: int64,
        currentVoters: replicas,
        observers: replicas,
      }),
    }),
    nodes: structs({ nodeId: int32, listeners: structs({ name: string, host: string, port: uint16 }) }).since(2),
  },
});
