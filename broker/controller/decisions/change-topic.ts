import type { TopicChange } from '../../controller-api/requests.ts';
import type { Random } from '../../host/random.ts';
import { topicNamed } from '../../metadata/image.ts';
import { accept, type OrRefusal } from '../../protocol/error-codes.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';
import { configureTopic } from './configs.ts';
import { setTopicGoal } from './layout.ts';
import { Plan } from './plan.ts';
import { TopicCreation, unknownTopic } from './topics.ts';

/** Makes all of the change in one commit, or none of it. */
export function changeTopic(plan: Plan, config: BrokerConfig, random: Random, change: TopicChange): OrRefusal<null> {
  // A plan cannot take anything back, so a refusal is looked for on one that is thrown away.
  const trial = applyParts(new Plan(plan.image), config, random, change);
  return trial.ok ? applyParts(plan, config, random, change) : trial;
}

function applyParts(plan: Plan, config: BrokerConfig, random: Random, change: TopicChange): OrRefusal<null> {
  const { name, partitions: count, replicas, leaderZones, settings } = change;
  const topic = topicNamed(plan.image, name);
  if (topic === undefined) return unknownTopic(name);
  const outcomes: OrRefusal<null>[] = [];
  if (count !== undefined && count !== topic.partitions.length) {
    outcomes.push(new TopicCreation(plan, config, random).createPartitions({ name, count }));
  }
  if ((replicas ?? leaderZones) !== undefined) outcomes.push(setTopicGoal(plan, { name, replicas, leaderZones }));
  if (settings !== undefined) outcomes.push(configureTopic(plan, { name, ...settings }));
  return outcomes.find(({ ok }) => !ok) ?? accept(null);
}
