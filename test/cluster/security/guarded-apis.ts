// For every API, a request that would do or show something, and the least that it needs.

import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { batchOf } from '../../support/batches.ts';
import { SERVED_APIS } from '../../support/served-apis.ts';
import type { WireTopic } from '../../support/wire-topic.ts';
import { aclOf, creationOf, upsertion } from './logins.ts';

export const TOPIC = 29;
const [GROUP, CLUSTER, TRANSACTIONAL_ID] = [30, 31, 53];
export const DENIALS = [TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID];

export interface GuardedCall {
  readonly label: string;
  readonly api: Api;
  /** What a user with no rights gets. */
  readonly denial: number;
  /** Each of these ACLs is needed, and together they are enough. */
  readonly needs: readonly string[];
  readonly firstVersion: number;
  readonly lastVersion: number;
  request(topic: WireTopic, version: number): object;
}

/** Any client may call these. The lists among them show only what it may describe, and tokens are refused to all. */
export const UNGUARDED = [
  'ApiVersions',
  'SaslHandshake',
  'SaslAuthenticate',
  'DescribeCluster',
  'ListGroups',
  'ListTransactions',
  'CreateDelegationToken',
  'RenewDelegationToken',
  'ExpireDelegationToken',
  'DescribeDelegationToken',
];

/** The topic is `t`, and the group `g` has an offset for it. Calls that destroy something come last. */
export const GUARDED: GuardedCall[] = [];

/** The label is an API's name, and perhaps more words. */
function row(
  label: string,
  denial: number,
  needs: string,
  request: GuardedCall['request'],
  firstVersion?: number,
  lastVersion?: number,
) {
  const api = SERVED_APIS.find(({ name }) => name === label.split(' ')[0]) as Api;
  GUARDED.push({
    label,
    api,
    denial,
    needs: needs.split(', '),
    request,
    firstVersion: firstVersion ?? api.minVersion,
    lastVersion: lastVersion ?? api.maxVersion,
  });
}

const partitions = [{ partitionIndex: 0, timestamp: -1, committedOffset: 1, offset: 1 }];
const named = ({ name, id }: WireTopic) => [{ name, topicId: id, partitions, partitionIndexes: [0] }];
const byIndex = ({ name }: WireTopic) => [{ name, topic: name, partitions: [0] }];
const member = () => ({
  groupId: 'g',
  memberId: 'm',
  members: [{ memberId: 'm' }],
  protocolType: 'c',
  protocolName: 'p',
});
const setting = (resourceType: number, resourceName: string, name: string) => () => ({
  resources: [{ resourceType, resourceName, configurationKeys: [name], configs: [{ name, value: '999999999' }] }],
});
const topicSetting = setting(2, 't', 'retention.bytes');
const brokerSetting = setting(4, '0', 'leader.replication.throttled.rate');
const aclFilter = {
  ...{ resourceTypeFilter: 1, resourceNameFilter: null, patternTypeFilter: 1, operation: 1, permissionType: 1 },
  ...{ principalFilter: 'User:bystander', hostFilter: null },
};
const bystander = [{ entityType: 'user', entityName: 'bystander' }];
const asReplica = { replicaId: 0, replicaState: { replicaId: 0 } };

row('Produce', TOPIC, 'Write Topic t', (t) => t.produceRequest(batchOf(['v'])));
row('Fetch', TOPIC, 'Read Topic t', (t) => t.fetchRequest([{}]));
row('Fetch as a replica', TOPIC, 'Read Topic t, ClusterAction Cluster', (t) => t.fetchRequest([{}], asReplica));
row('ListOffsets', TOPIC, 'Describe Topic t', (t) => ({ replicaId: -1, topics: named(t), timeoutMs: 9000 }));
row('Metadata', TOPIC, 'Describe Topic t', ({ name }) => ({ topics: [{ name }] }));
row('Metadata by id', TOPIC, 'Describe Topic t', ({ id }) => ({ topics: [{ name: null, topicId: id }] }), 12);
row('Metadata that creates', TOPIC, 'Describe Topic a, Create Topic a', () => ({ topics: [{ name: 'a' }] }));
row('OffsetCommit', GROUP, 'Read Group g, Read Topic t', (t) => ({ groupId: 'g', topics: named(t) }));
row('OffsetFetch', GROUP, 'Describe Group g, Describe Topic t', (t) => {
  const group = { groupId: 'g', topics: named(t) };
  return { ...group, groups: [group] };
});
row('FindCoordinator', GROUP, 'Describe Group g', () => ({ key: 'g', coordinatorKeys: ['g'] }));
const transaction = () => ({ key: 'x', coordinatorKeys: ['x'], keyType: 1 });
row('FindCoordinator of a transaction', TRANSACTIONAL_ID, 'Describe TransactionalId x', transaction, 1);
for (const name of ['JoinGroup', 'Heartbeat', 'LeaveGroup', 'SyncGroup']) row(name, GROUP, 'Read Group g', member);
row('DescribeGroups', GROUP, 'Describe Group g', () => ({ groups: ['g'] }));
row('CreateTopics', TOPIC, 'Create Topic c', () => ({
  topics: [{ name: 'c', numPartitions: 1, replicationFactor: 1 }],
}));
row('InitProducerId', CLUSTER, 'Write Topic some-*', () => ({ transactionalId: null }));
row('InitProducerId for a transaction', TRANSACTIONAL_ID, 'Write TransactionalId x', () => ({ transactionalId: 'x' }));
const inTransaction = { transactionalId: 'x', groupId: 'g', producerId: 7777 };
row(
  'AddPartitionsToTxn',
  TRANSACTIONAL_ID,
  'Write TransactionalId x, Write Topic t',
  (t) => ({
    v3AndBelowTransactionalId: 'x',
    v3AndBelowTopics: byIndex(t),
  }),
  0,
  3,
);
row(
  'AddPartitionsToTxn as a broker',
  CLUSTER,
  'ClusterAction Cluster',
  (t) => ({ transactions: [{ ...inTransaction, topics: byIndex(t) }] }),
  4,
);
row('AddOffsetsToTxn', TRANSACTIONAL_ID, 'Write TransactionalId x, Read Group g', () => inTransaction);
row('EndTxn', TRANSACTIONAL_ID, 'Write TransactionalId x', () => inTransaction);
row('TxnOffsetCommit', TRANSACTIONAL_ID, 'Write TransactionalId x, Read Group g, Read Topic t', (t) => ({
  ...inTransaction,
  topics: named(t),
}));
row('DescribeTransactions', TRANSACTIONAL_ID, 'Describe TransactionalId x', () => ({ transactionalIds: ['x'] }));
row('OffsetForLeaderEpoch', TOPIC, 'Describe Topic t', ({ name }) => ({ topics: [{ topic: name, partitions: [{}] }] }));
row('DescribeAcls', CLUSTER, 'Describe Cluster', () => aclFilter);
row('CreateAcls', CLUSTER, 'Alter Cluster', () => ({ creations: [creationOf(aclOf('bystander', 'All Topic t'))] }));
row('DescribeConfigs', TOPIC, 'DescribeConfigs Topic t', topicSetting);
row('DescribeConfigs of a broker', CLUSTER, 'DescribeConfigs Cluster', brokerSetting);
for (const name of ['AlterConfigs', 'IncrementalAlterConfigs']) {
  row(name, TOPIC, 'AlterConfigs Topic t', topicSetting);
  row(`${name} of a broker`, CLUSTER, 'AlterConfigs Cluster', brokerSetting);
}
row('AlterReplicaLogDirs', CLUSTER, 'Alter Cluster', (t) => ({ dirs: [{ path: '/none', topics: byIndex(t) }] }));
row('DescribeLogDirs', CLUSTER, 'Describe Cluster', () => ({ topics: null }));
row('CreatePartitions', TOPIC, 'Alter Topic t', ({ name }) => ({
  topics: [{ name, count: 2, assignments: null }],
  timeoutMs: 9000,
}));
row('ElectLeaders', CLUSTER, 'Alter Cluster', (t) => ({ topicPartitions: byIndex(t) }));
row('AlterPartitionReassignments', CLUSTER, 'Alter Cluster', ({ name }) => ({
  topics: [{ name, partitions: [{ replicas: [0] }] }],
}));
row('ListPartitionReassignments', CLUSTER, 'Describe Cluster', () => ({}));
row('DescribeClientQuotas', CLUSTER, 'DescribeConfigs Cluster', () => ({}));
row('AlterClientQuotas', CLUSTER, 'AlterConfigs Cluster', () => ({
  entries: [{ entity: bystander, ops: [{ key: 'producer_byte_rate', value: 1000 }] }],
}));
row('DescribeUserScramCredentials', CLUSTER, 'Describe Cluster', () => ({ users: [{ name: 'bystander' }] }));
row('AlterUserScramCredentials', CLUSTER, 'Alter Cluster', () => ({ upsertions: [upsertion('intruder')] }));
row('DescribeQuorum', CLUSTER, 'Describe Cluster', () => ({
  topics: [{ topicName: '__cluster_metadata', partitions: [{ partitionIndex: 0 }] }],
}));
row('UpdateFeatures', CLUSTER, 'Alter Cluster', () => ({
  featureUpdates: [{ feature: 'group.version', maxVersionLevel: 1 }],
}));
row('ListConfigResources', CLUSTER, 'DescribeConfigs Cluster', () => ({}));
row('DescribeProducers', TOPIC, 'Read Topic t', (t) => ({ topics: named(t) }));
row('ConsumerGroupHeartbeat', GROUP, 'Read Group k, Describe Topic t', ({ name }) => ({
  ...{ groupId: 'k', memberId: 'm', rebalanceTimeoutMs: 9000 },
  ...{ subscribedTopicNames: [name], topicPartitions: [] },
}));
row('ConsumerGroupDescribe', GROUP, 'Describe Group g', () => ({ groupIds: ['g'] }));
row('DescribeTopicPartitions', TOPIC, 'Describe Topic t', (t) => ({ topics: named(t) }));

row('DeleteAcls', CLUSTER, 'Alter Cluster', () => ({ filters: [aclFilter] }));
row('DeleteRecords', TOPIC, 'Delete Topic t', (t) => ({ topics: named(t), timeoutMs: 9000 }));
row('OffsetDelete', GROUP, 'Delete Group g, Read Topic t', (t) => ({ groupId: 'g', topics: named(t) }));
row('DeleteGroups', GROUP, 'Delete Group g', () => ({ groupsNames: ['g'] }));
row('DeleteTopics by id', TOPIC, 'Delete Topic t', ({ id }) => ({ topics: [{ topicId: id }], timeoutMs: 9000 }), 6);
row('DeleteTopics', TOPIC, 'Delete Topic c', ({ name }) => {
  const doomed = name === 't' ? 'c' : name;
  return { topics: [{ name: doomed }], topicNames: [doomed], timeoutMs: 9000 };
});

/** The distinct error codes anywhere in a response, but for 0. */
export function errorsIn(response: unknown): number[] {
  const codes = [...JSON.stringify(response).matchAll(/"(?:e|partitionE)rrorCode":(-?\d+)/g)].map(([, code]) =>
    Number(code),
  );
  return [...new Set(codes)].filter((code) => code !== 0).sort();
}

/** For each call, a user with all that it needs, and one for each ACL that lacks just that. */
export const TRIALS = GUARDED.flatMap((call, index) =>
  [...call.needs, undefined].map((lacks, n) => {
    const user = `user-${index}-${n}`;
    return { call, user, lacks, acls: call.needs.filter((need) => need !== lacks).map((need) => aclOf(user, need)) };
  }),
);
