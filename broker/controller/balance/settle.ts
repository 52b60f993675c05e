import { type ClusterImage, isActive, NO_LEADER } from '../../metadata/image.ts';
import { isLeaving, targetReplicas } from '../../metadata/layout.ts';
import { returnLeaders } from '../decisions/elect-on-request.ts';
import { hasFactor } from '../decisions/layout.ts';
import type { Plan } from '../decisions/plan.ts';
import { mayNeedSeparating, Separation } from './separate.ts';

/** Whether the metadata holds any wish, met or not. Without one the balancer has nothing to look at. */
export function hasWishes(image: ClusterImage): boolean {
  if (image.layout.filling !== null || mayNeedSeparating(image)) return true;
  if ([...image.brokers.keys()].some((id) => isLeaving(image, id))) return true;
  return [...image.topics.values()].some(({ wantedReplicas, leaderZones }) => wantedReplicas || leaderZones);
}

/** Drops the wishes that are met, forgets the brokers that have left, and returns pinned leaders to their zones. */
export function settle(plan: Plan): void {
  for (const topic of [...plan.image.topics.values()]) {
    const { wantedReplicas, leaderZones } = topic;
    if (wantedReplicas === undefined || !hasFactor(topic, wantedReplicas)) continue;
    plan.setGoal(topic, { leaderZones });
  }
  const { spreading, ...layout } = plan.image.layout;
  if (spreading && isSeparated(plan)) plan.setLayout(layout);
  for (const { id, fenced } of [...plan.image.brokers.values()]) {
    if (!fenced || !isLeaving(plan.image, id) || id === plan.image.controllerId || holdsReplicas(plan, id)) continue;
    plan.draft.add({ type: 'brokerRemoved', id });
  }
  returnLeaders(plan, (_, { topicId }) => plan.image.topics.get(topicId)?.leaderZones !== undefined);
}

/** Call it once all of a balancing's moves have started. It waits for them, except for those that are stuck. */
export function endBalancing(plan: Plan): void {
  const { brokers, layout } = plan.image;
  for (const [, state] of plan.partitions()) {
    const canFinish = state.leader !== NO_LEADER && state.adding.every((id) => isActive(brokers.get(id)));
    if (state.adding.length > 0 && canFinish) return;
  }
  plan.setLayout({ ...layout, filling: null });
  returnLeaders(plan);
}

function isSeparated(plan: Plan): boolean {
  const separation = new Separation(plan.image);
  for (const [, state] of plan.partitions()) if (separation.swapsFor(targetReplicas(state)).length > 0) return false;
  return true;
}

function holdsReplicas({ image }: Plan, brokerId: number): boolean {
  return [...image.topics.values()].some(({ partitions }) =>
    partitions.some(({ replicas }) => replicas.includes(brokerId)),
  );
}
