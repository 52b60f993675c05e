import type { WithGroups } from '../../groups/part.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { ListGroups } from '../../protocol/messages/list-groups.ts';
import { listGroupsAccess } from '../access/group-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

export const listGroups = defineHandler(
  ListGroups,
  listGroupsAccess,
  async ({ statesFilter, typesFilter }, { context }: Call<WithGroups>) => {
    const lists = await context.groups.durablyInAll((table) =>
      [...table.groups].map(([groupId, { membership }]) => ({
        groupId,
        protocolType: membership.protocolType,
        groupState: membership.state,
        groupType: membership.type,
      })),
    );
    // Groups that have just moved are for their new coordinator to list.
    const failed = lists.find((list) => !list.ok && list.errorCode !== ErrorCode.NOT_COORDINATOR);
    if (failed?.ok === false) return { errorCode: failed.errorCode };
    const [hasState, hasType] = [matcher(statesFilter), matcher(typesFilter)];
    const groups = lists.flatMap((list) => (list.ok ? list.value : []));
    return { groups: groups.filter(({ groupState, groupType }) => hasState(groupState) && hasType(groupType)) };
  },
);

function matcher(filter: readonly string[]): (value: string) => boolean {
  const wanted = new Set(filter.map((each) => each.trim().toLowerCase()));
  return (value) => wanted.size === 0 || wanted.has(value.toLowerCase());
}
