import type { LayoutChange, TopicGoal } from '../../controller-api/requests.ts';
import type { Job } from '../../host/scheduler.ts';
import { filtered } from '../../host/slices.ts';
import type { PartitionShape, TopicState } from '../../metadata/entities/topics.ts';
import { type Ids, sameIds, sortedSet, union, without } from '../../metadata/id-lists.ts';
import { type ClusterImage, replicationFactor, topicNamed } from '../../metadata/image.ts';
import type { ShapeFilter } from '../../metadata/index/queries.ts';
import { targetReplicas, usableBrokers } from '../../metadata/layout.ts';
import {
  checkListedMembers,
  idsBelow,
  isMember,
  isPlainSize,
  memberIds,
  membershipOf,
} from '../../metadata/members.ts';
import { standingOf } from '../../metadata/standing.ts';
import { INTERNAL_TOPICS, isInternalTopic } from '../../metadata/topic-names.ts';
import { accept, ErrorCode, type OrRefusal, type Refusal, refuse } from '../../protocol/error-codes.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';
import { quoted } from '../../settings/setting.ts';
import { checkFactor, checkZones } from './assignment-checks.ts';
import { checkAutoBalanceFormat, setAutoBalance } from './auto-balance.ts';
import type { CommitBuilder } from './commit-builder.ts';
import { returnLeaders } from './elect-on-request.ts';
import { DEFAULT_REPLICATION_FACTOR, unknownTopic } from './topics.ts';

const MAX_TOPICS_NAMED = 5;

/** Records what is wanted. The balancer brings it about, except for a demotion, which holds at once. */
export function* changeLayout(commit: CommitBuilder, config: BrokerConfig, change: LayoutChange): Job<OrRefusal<null>> {
  const tooEarly = change.autoBalance ? checkAutoBalanceFormat(commit.image) : undefined;
  if (tooEarly !== undefined) return tooEarly;
  const before = commit.image.layout;
  const members = wantedMembers(change);
  const demoted = sortedSet(change.demoted ?? before.demoted);
  let { balancingTargets } = before;
  if (members !== undefined && !sameIds(members, memberIds(before) ?? [])) {
    if (config['store.type'] === 'file' && !members.includes(config['node.id'])) {
      const message = `A size of ${members.length} would remove broker ${config['node.id']}, which is the only one.`;
      return refuse(ErrorCode.INVALID_REQUEST, message);
    }
    const tooOld = isPlainSize(members) ? undefined : checkListedMembers(commit.image);
    const refusal = tooOld ?? (yield* checkRoom(yield* commit.indexed(), members.length));
    if (refusal !== undefined) return refusal;
    balancingTargets = targetsAfterResize(commit.image, members);
    fitInternalTopics(commit, config, members.length);
  }
  if (change.balance === false) balancingTargets = null;
  const isSameBalancing = change.balance === undefined && balancingTargets === before.balancingTargets;
  const keepsManual = isSameBalancing ? before.keepsManual : (change.balance && change.keepManual) || undefined;
  const layout = { ...before, ...(members && membershipOf(members)), demoted, balancingTargets, keepsManual };
  commit.setLayout(layout);
  if (change.balance)
    commit.setLayout({ ...layout, balancingTargets: union(balancingTargets ?? [], everyUsableId(commit.image)) });
  if (change.autoBalance !== undefined) setAutoBalance(commit, change.autoBalance);
  if (!sameIds(demoted, before.demoted)) yield* followDemotions(commit, without(before.demoted, demoted));
  return accept(null);
}

function wantedMembers({ brokers, members }: LayoutChange): Ids | undefined {
  if (members !== undefined) return sortedSet(members);
  return brokers === undefined ? undefined : idsBelow(brokers);
}

export function setTopicGoal(commit: CommitBuilder, { name, replicas, leaderZones }: TopicGoal): OrRefusal<null> {
  const topic = topicNamed(commit.image, name);
  if (topic === undefined) return unknownTopic(name);
  const isMet = replicas !== undefined && hasFactor(topic, replicas);
  const isNewFactor =
    replicas !== undefined && (topic.wantedReplicas === undefined ? !isMet : replicas !== topic.wantedReplicas);
  const isNewZones = leaderZones !== undefined && leaderZones.join() !== (topic.leaderZones ?? []).join();
  const refusal =
    (isNewFactor ? checkFactor(commit.image, replicas) : undefined) ??
    (isNewZones ? checkZones(commit.image, leaderZones) : undefined);
  if (refusal !== undefined) return refusal;
  commit.setGoal(topic, {
    wantedReplicas: isMet ? undefined : (replicas ?? topic.wantedReplicas),
    leaderZones: leaderZones ?? topic.leaderZones,
  });
  return accept(null);
}

/** It has that many replicas, however its reassignments end. */
export function hasFactor({ partitions }: TopicState, factor: number): boolean {
  return partitions.every((state) => replicationFactor(state) === factor && targetReplicas(state).length === factor);
}

/** The most replicas that it can come to have: a reassignment by hand may finish, or be cancelled. */
function widest(shape: PartitionShape): number {
  return Math.max(replicationFactor(shape), targetReplicas(shape).length);
}

function factorOf({ wantedReplicas, partitions }: TopicState): number {
  return wantedReplicas ?? partitions.reduce((most, state) => Math.max(most, widest(state)), 0);
}

function* checkRoom(image: ClusterImage, brokers: number): Job<Refusal | undefined> {
  const tooWide = yield* filtered(
    image.topics.values(),
    (topic) => !isInternalTopic(topic.name) && factorOf(topic) > brokers,
  );
  if (tooWide.length === 0) return undefined;
  const named = tooWide.slice(0, MAX_TOPICS_NAMED).map((topic) => `${quoted(topic.name)} has ${factorOf(topic)}`);
  const more = tooWide.length > named.length ? `, and ${tooWide.length - named.length} more topics have too many` : '';
  const message = `${brokers} brokers cannot hold every topic's replicas: topic ${named.join(', ')}${more}.`;
  return refuse(ErrorCode.INVALID_REPLICATION_FACTOR, `${message} Lower their replicas first.`);
}

/** A first size starts no balancing of its own: it only says what is there. */
function targetsAfterResize({ layout, brokers: registered, topics }: ClusterImage, ids: Ids): Ids | null {
  if (layout.brokers !== null)
    return ids.filter((id) => !isMember(layout, id) || layout.balancingTargets?.includes(id));
  const isUnchanged = registered.size === ids.length && ids.every((id) => registered.has(id));
  if (topics.size === 0 || isUnchanged) return layout.balancingTargets;
  return ids.filter((id) => !registered.has(id));
}

function everyUsableId(image: ClusterImage): Ids {
  return usableBrokers(image).map(({ id }) => id);
}

/** Nobody chose their replicas but the cluster, so they follow its size both ways. */
function fitInternalTopics(commit: CommitBuilder, config: BrokerConfig, brokers: number): void {
  for (const topic of INTERNAL_TOPICS.flatMap((name) => topicNamed(commit.image, name) ?? [])) {
    const key = topic.name === '__consumer_offsets' ? 'offsets.topic' : 'transaction.state.log';
    const usual = config[`${key}.replication.factor`] ?? DEFAULT_REPLICATION_FACTOR;
    const wanted = Math.min(brokers, Math.max(factorOf(topic), usual));
    commit.setGoal(topic, { ...topic, wantedReplicas: hasFactor(topic, wanted) ? undefined : wanted });
  }
}

function* followDemotions(commit: CommitBuilder, restored: Ids): Job {
  const mustYield: ShapeFilter = ({ leader }) => standingOf(commit.image, leader).yieldsLeadership;
  yield* commit.changePartitions(mustYield, (state) => ({ state }));
  yield* returnLeaders(commit, { leaders: restored });
}
