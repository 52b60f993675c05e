import type { Command } from 'commander';
import { Session } from '../connect/session.ts';
import { show } from '../terminal/output.ts';
import { renderGroup, renderGroups } from '../views/groups.ts';
import { type CommonOptions, onCluster } from './define.ts';

export function addGroups(program: Command): void {
  const groups = program.command('groups').description('list and describe consumer groups');
  onCluster(groups.command('list').description('show every group and its lag'), ['groups list']).action(
    async (options: CommonOptions) => {
      show(options, await (await Session.open(options)).read((admin) => admin.groups()), renderGroups);
    },
  );
  onCluster(groups.command('describe <group>').description("show a group's members, and its lag on each partition"), [
    'groups describe billing',
  ]).action(async (id: string, options: CommonOptions) => {
    show(options, await (await Session.open(options)).read((admin) => admin.group(id)), renderGroup);
  });
}
