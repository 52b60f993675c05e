import { clusterSchema } from '../../crds/cluster.ts';
import { check, describeProblems, type Problem } from '../../crds/problems.ts';
import { type Topic, topicNameOf, topicSchema } from '../../crds/topic.ts';
import { planTopic } from '../../operator/topic/plan.ts';
import { resourcesIn } from './yaml-resources.ts';

export interface TopicResource {
  readonly topic: Topic;
  /** Where it was found, for messages. */
  readonly source: string;
}

/** Checks all that can be checked without a cluster. A Cluster is checked and passed over, so one file serves both uses. */
export function readTopics(paths: readonly string[]): TopicResource[] {
  const resources = paths.flatMap(topicsIn);
  const sources = new Map<string, string>();
  for (const { topic, source } of resources) {
    const earlier = sources.get(topicNameOf(topic));
    if (earlier !== undefined) throw new Error(`${source}: topic ${topicNameOf(topic)} is also in ${earlier}`);
    sources.set(topicNameOf(topic), source);
  }
  return resources;
}

function topicsIn(path: string): TopicResource[] {
  const resources = resourcesIn(path);
  if (resources.length === 0) throw new Error(`${path} holds no resources`);
  return resources.flatMap(({ value, sourceOf }) => {
    const refusal = (problems: readonly Problem[]): Error =>
      new Error(`${sourceOf(problems[0]?.field)}: ${describeProblems(problems)}`);
    const isCluster = (value as { kind?: unknown } | null)?.kind === 'Cluster';
    const cluster = isCluster ? check(clusterSchema, value) : undefined;
    if (cluster?.ok) return [];
    const topic = cluster ?? check(topicSchema, value);
    if (!topic.ok) throw refusal(topic.problems);
    const plan = planTopic(topic.value, undefined);
    if (plan.action === 'refuse') throw refusal(plan.problems);
    return [{ topic: topic.value, source: sourceOf() }];
  });
}
