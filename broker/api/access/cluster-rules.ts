import { CLUSTER, type Operation } from '../../metadata/acls.ts';
import type { CreateAcls, DeleteAcls, DescribeAcls } from '../../protocol/messages/acls.ts';
import { AlterConfigs } from '../../protocol/messages/alter-configs.ts';
import type { AlterPartitionReassignments } from '../../protocol/messages/alter-partition-reassignments.ts';
import type { AlterReplicaLogDirs } from '../../protocol/messages/alter-replica-log-dirs.ts';
import type { AlterClientQuotas, DescribeClientQuotas } from '../../protocol/messages/client-quotas.ts';
import { DescribeConfigs } from '../../protocol/messages/describe-configs.ts';
import type { DescribeLogDirs } from '../../protocol/messages/describe-log-dirs.ts';
import type { DescribeQuorum } from '../../protocol/messages/describe-quorum.ts';
import type { ElectLeaders } from '../../protocol/messages/elect-leaders.ts';
import { IncrementalAlterConfigs } from '../../protocol/messages/incremental-alter-configs.ts';
import type { ListConfigResources } from '../../protocol/messages/list-config-resources.ts';
import type { ListPartitionReassignments } from '../../protocol/messages/list-partition-reassignments.ts';
import type {
  AlterUserScramCredentials,
  DescribeUserScramCredentials,
} from '../../protocol/messages/scram-credentials.ts';
import type { UpdateFeatures } from '../../protocol/messages/update-features.ts';
import { type NamedResource, ResourceType } from '../config-resources.ts';
import type { Call } from '../handler.ts';
import { type Denial, denialOf, forEach, onCluster } from './rule.ts';

const GROUP_RESOURCE = 32;

const whole = (denial: Denial): Denial => denial;

export const describeLogDirsAccess = onCluster<typeof DescribeLogDirs>('Describe', whole);
export const listReassignmentsAccess = onCluster<typeof ListPartitionReassignments>('Describe', whole);
export const describeAclsAccess = onCluster<typeof DescribeAcls>('Describe', whole);
export const describeQuorumAccess = onCluster<typeof DescribeQuorum>('Describe', whole);
export const listConfigResourcesAccess = onCluster<typeof ListConfigResources>('DescribeConfigs', whole);
export const updateFeaturesAccess = onCluster<typeof UpdateFeatures>('Alter', whole);

export const createAclsAccess = onCluster<typeof CreateAcls>('Alter', (denial, { creations }) => ({
  results: creations.map(() => denial),
}));

export const deleteAclsAccess = onCluster<typeof DeleteAcls>('Alter', (denial, { filters }) => ({
  filterResults: filters.map(() => denial),
}));

export const describeCredentialsAccess = onCluster<typeof DescribeUserScramCredentials>(
  'Describe',
  (denial, { users }) => ({ ...denial, results: users?.map(({ name }) => ({ user: name, ...denial })) }),
);

export const alterCredentialsAccess = onCluster<typeof AlterUserScramCredentials>('Alter', (denial, request) => {
  const names = new Set([...request.deletions, ...request.upsertions].map(({ name }) => name));
  return { results: [...names].map((user) => ({ user, ...denial })) };
});

export const describeQuotasAccess = onCluster<typeof DescribeClientQuotas>('DescribeConfigs', (denial) => ({
  ...denial,
  entries: null,
}));

export const alterQuotasAccess = onCluster<typeof AlterClientQuotas>('AlterConfigs', (denial, { entries }) => ({
  entries: entries.map(({ entity }) => ({ entity, ...denial })),
}));

export const alterReplicaLogDirsAccess = onCluster<typeof AlterReplicaLogDirs>('Alter', (denial, { dirs }) => ({
  results: dirs.flatMap(({ topics }) =>
    topics.map(({ name, partitions }) => ({
      topicName: name,
      partitions: partitions.map((partitionIndex) => ({ partitionIndex, ...denial })),
    })),
  ),
}));

export const electLeadersAccess = onCluster<typeof ElectLeaders>('Alter', (denial, { topicPartitions }) => ({
  ...denial,
  replicaElectionResults: topicPartitions?.map(({ topic, partitions }) => ({
    topic,
    partitionResult: partitions.map((partitionId) => ({ partitionId, ...denial })),
  })),
}));

export const alterReassignmentsAccess = onCluster<typeof AlterPartitionReassignments>(
  'Alter',
  (denial, { topics }) => ({
    ...denial,
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...denial })),
    })),
  }),
);

export const describeConfigsAccess = forEach(
  [DescribeConfigs, 'resources', 'results'],
  onSettings('DescribeConfigs'),
  refuseResource,
);

export const alterConfigsAccess = forEach(
  [AlterConfigs, 'resources', 'responses'],
  onSettings('AlterConfigs'),
  refuseResource,
);

export const incrementalAlterConfigsAccess = forEach(
  [IncrementalAlterConfigs, 'resources', 'responses'],
  onSettings('AlterConfigs'),
  refuseResource,
);

function onSettings(operation: Operation): (resource: NamedResource, call: Call) => Denial | undefined {
  return ({ resourceType, resourceName }, call) => {
    if (resourceType === ResourceType.TOPIC) return denialOf(call, operation, 'Topic', resourceName);
    if (resourceType === GROUP_RESOURCE) return denialOf(call, operation, 'Group', resourceName);
    return denialOf(call, operation, 'Cluster', CLUSTER);
  };
}

function refuseResource({ resourceType, resourceName }: NamedResource, denial: Denial): NamedResource & Denial {
  return { resourceType, resourceName, ...denial };
}
