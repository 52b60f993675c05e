import type { WithGroups } from '../../groups/part.ts';
import { DeleteGroups } from '../../protocol/messages/delete-groups.ts';
import { deleteGroupsAccess } from '../access/group-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

export const deleteGroups = defineHandler(
  DeleteGroups,
  deleteGroupsAccess,
  async ({ groupsNames }, { context }: Call<WithGroups>) => {
    const results = [...new Set(groupsNames)].map(async (groupId) => {
      const outcome = await context.groups.durably(groupId, (table) => table.deleteGroup(groupId));
      return { groupId, errorCode: outcome.ok ? outcome.value : outcome.errorCode };
    });
    return { results: await Promise.all(results) };
  },
);
