import { ConsumerGroup } from '../../groups/consumer/consumer-group.ts';
import { type PartitionKey, withNames } from '../../groups/consumer/partitions.ts';
import { ownedIn } from '../../groups/consumer/stored-state.ts';
import type { WithGroups } from '../../groups/part.ts';
import type { ClusterImage } from '../../metadata/image.ts';
import type { ElementOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { ConsumerGroupDescribe } from '../../protocol/messages/consumer-group-describe.ts';
import { quoted } from '../../settings/setting.ts';
import { consumerGroupDescribeAccess } from '../access/group-rules.ts';
import { errorFields } from '../forwarding.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

type Description = ElementOf<ResponseOf<typeof ConsumerGroupDescribe>, 'groups'>;

const MemberType = { classic: 0, consumer: 1 } as const;

export const consumerGroupDescribe = defineHandler(
  ConsumerGroupDescribe,
  consumerGroupDescribeAccess,
  async ({ groupIds, includeAuthorizedOperations }, { context, rights }: Call<WithGroups>) => {
    const describeOne = async (groupId: string): Promise<Description> => {
      if (groupId === '') return { groupId, errorCode: ErrorCode.INVALID_GROUP_ID };
      const found = await context.groups.durably(groupId, (table): Description => {
        const membership = table.groups.get(groupId)?.membership;
        if (!(membership instanceof ConsumerGroup)) {
          // This error makes a client ask again with DescribeGroups.
          const errorMessage = `There is no group ${quoted(groupId)} of the consumer protocol.`;
          return { errorCode: ErrorCode.GROUP_ID_NOT_FOUND, errorMessage };
        }
        const authorizedOperations = includeAuthorizedOperations ? rights.operationsOn('Group', groupId) : undefined;
        return { ...describe(membership, context.image), authorizedOperations };
      });
      return { groupId, ...(found.ok ? found.value : errorFields(found)) };
    };
    return { groups: await Promise.all([...new Set(groupIds)].map(describeOne)) };
  },
);

function describe({ state, stored, targets }: ConsumerGroup, image: ClusterImage): Description {
  const listed = (keys: Iterable<PartitionKey>): ElementOf<Description, 'members'>['assignment'] => ({
    topicPartitions: withNames(image, keys).map((each) => ({ ...each, topicName: each.topic })),
  });
  return {
    groupState: state,
    groupEpoch: stored.epoch,
    assignmentEpoch: stored.targetEpoch,
    assignorName: targets.assignor,
    members: [...stored.profiles].map(([memberId, profile]) => ({
      ...profile,
      memberId,
      memberEpoch: stored.currentAssignmentOf(memberId).epoch,
      subscribedTopicNames: profile.topics,
      subscribedTopicRegex: profile.pattern ?? '',
      assignment: listed(ownedIn(stored.currentAssignmentOf(memberId))),
      targetAssignment: listed(stored.get('target', memberId) ?? []),
      memberType: profile.classic ? MemberType.classic : MemberType.consumer,
    })),
  };
}
