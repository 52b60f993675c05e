import type { WithStateTopics } from '../coordination/part.ts';
import type { CoordinatorContext } from '../coordination/role.ts';
import type { Part, RunningPart } from '../lifecycle/part.ts';
import { KeyType } from '../protocol/shared-fields.ts';
import { GroupCoordinator } from './coordinator.ts';

export interface WithGroups {
  readonly groups: GroupCoordinator;
}

export const groupsPart: Part<CoordinatorContext & WithStateTopics, WithGroups> = {
  name: 'groups',
  start(needs): RunningPart<WithGroups> {
    const groups = new GroupCoordinator(needs);
    needs.stateTopics.set(KeyType.group, groups);
    return { provides: { groups }, onMetadata: (delta) => groups.followMetadata(delta), stop: () => groups.stop() };
  },
};
