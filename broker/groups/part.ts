import type { CoordinatorContext } from '../coordination/role.ts';
import type { Part, RunningPart } from '../lifecycle/part.ts';
import { GroupCoordinator } from './coordinator.ts';

export interface WithGroups {
  readonly groups: GroupCoordinator;
}

export const groupsPart: Part<CoordinatorContext, WithGroups> = {
  name: 'groups',
  start(needs): RunningPart<WithGroups> {
    const groups = new GroupCoordinator(needs);
    return { provides: { groups }, onMetadata: (delta) => groups.followMetadata(delta), stop: () => groups.stop() };
  },
};
