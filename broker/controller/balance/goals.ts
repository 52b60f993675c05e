import { type ClusterImage, NO_LEADER } from '../../metadata/image.ts';
import { anyBrokerShedsReplicas, targetReplicas } from '../../metadata/layout.ts';
import { standingOf, statusOf } from '../../metadata/standing.ts';
import type { CommitBuilder } from '../decisions/commit-builder.ts';
import { returnLeaders } from '../decisions/elect-on-request.ts';
import { hasFactor } from '../decisions/layout.ts';
import { mayNeedSeparating, Separation } from './separate.ts';

/** Whether the metadata holds any goal, met or not. Without one the balancer has nothing to look at. */
export function hasGoals(image: ClusterImage): boolean {
  if (image.layout.filling !== null || mayNeedSeparating(image)) return true;
  if (anyBrokerShedsReplicas(image)) return true;
  return [...image.topics.values()].some(({ wantedReplicas, leaderZones }) => wantedReplicas || leaderZones);
}

/** Drops the goals that are met, forgets the brokers that have left, and returns pinned leaders to their zones. */
export function settleGoals(commit: CommitBuilder): void {
  for (const topic of [...commit.image.topics.values()]) {
    const { wantedReplicas, leaderZones } = topic;
    if (wantedReplicas === undefined || !hasFactor(topic, wantedReplicas)) continue;
    commit.setGoal(topic, { leaderZones });
  }
  const { spreading, ...layout } = commit.image.layout;
  if (spreading && isSeparated(commit)) commit.setLayout(layout);
  for (const id of [...commit.image.brokers.keys()]) {
    const { state, leaving } = statusOf(commit.image, id);
    const hasLeft = leaving && state === 'fenced' && id !== commit.image.controllerId && !holdsReplicas(commit, id);
    if (hasLeft) commit.imageBuilder.add({ type: 'brokerRemoved', id });
  }
  returnLeaders(commit, (_, { topicId }) => commit.image.topics.get(topicId)?.leaderZones !== undefined);
}

/** Call it once all of a balancing's moves have started. It waits for them, except for those that are stuck. */
export function endBalancing(commit: CommitBuilder): void {
  const { image } = commit;
  for (const [, state] of commit.partitions()) {
    const canFinish = state.leader !== NO_LEADER && state.adding.every((id) => standingOf(image, id).mayJoinIsr);
    if (state.adding.length > 0 && canFinish) return;
  }
  commit.setLayout({ ...image.layout, filling: null });
  returnLeaders(commit);
}

function isSeparated(commit: CommitBuilder): boolean {
  const separation = new Separation(commit.image);
  for (const [, state] of commit.partitions()) if (separation.swapsFor(targetReplicas(state)).length > 0) return false;
  return true;
}

function holdsReplicas({ image }: CommitBuilder, brokerId: number): boolean {
  return [...image.topics.values()].some(({ partitions }) =>
    partitions.some(({ replicas }) => replicas.includes(brokerId)),
  );
}
