import type { GroupInfo } from '../../../admin-api/contract.ts';
import { readAssignment } from '../../groups/consumer/embedded-protocol.ts';
import { type NamedPartitions, withNames } from '../../groups/consumer/partitions.ts';
import { ownedIn } from '../../groups/consumer/stored-state.ts';
import type { GroupMembership } from '../../groups/group.ts';
import type { ClusterImage } from '../../metadata/image.ts';

export type MemberView = GroupInfo['memberStates'][number] & { readonly assigned: readonly NamedPartitions[] };

/** A group's members in terms that both protocols have. */
export function membersOf(membership: GroupMembership, image: ClusterImage): MemberView[] {
  if (membership.type === 'classic') {
    return membership.members.map(({ id, instanceId, assignment, profile: { clientId, clientHost } }) => {
      const assigned = membership.protocolType === 'consumer' ? readAssignment(assignment)?.assigned : undefined;
      return { id, instanceId, clientId, clientHost, assigned: assigned ?? [] };
    });
  }
  return [...membership.stored.profiles].map(([id, { instanceId, clientId, clientHost }]) => {
    const assigned = withNames(image, ownedIn(membership.stored.holdingOf(id)));
    return { id, instanceId, clientId, clientHost, assigned };
  });
}
