import { checkBrokerSettings } from '../../apply/broker-settings.ts';
import { planTopic } from '../../apply/topic-plan.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import { clusterSchema } from '../../crds/cluster.ts';
import { check, describeProblems, type Problem } from '../../crds/problems.ts';
import { type Topic, topicNameOf, topicSchema } from '../../crds/topic.ts';
import { resourcesIn } from './yaml-resources.ts';

export interface TopicResource {
  readonly topic: Topic;
  /** Where it was found, for messages. */
  readonly source: string;
}

export interface Resources {
  readonly topics: readonly TopicResource[];
  /** The `spec.config` of the Clusters, as canonical text. */
  readonly clusterSettings: ConfigValues;
}

/** Checks all that can be checked without a cluster. It takes Clusters too, so that one file serves both uses. */
export function readResources(paths: readonly string[]): Resources {
  const resources = paths.flatMap(checkedResourcesIn);
  const topics = resources.flatMap((each) => each.topics);
  const sources = new Map<string, string>();
  for (const { topic, source } of topics) {
    const earlier = sources.get(topicNameOf(topic));
    if (earlier !== undefined) throw new Error(`${source}: topic ${topicNameOf(topic)} is also in ${earlier}`);
    sources.set(topicNameOf(topic), source);
  }
  return { topics, clusterSettings: Object.assign({}, ...resources.map((each) => each.clusterSettings)) };
}

function checkedResourcesIn(path: string): Resources[] {
  const resources = resourcesIn(path);
  if (resources.length === 0) throw new Error(`${path} holds no resources`);
  return resources.map(({ value, sourceOf }): Resources => {
    const refusal = (problems: readonly Problem[]): Error =>
      new Error(`${sourceOf(problems[0]?.field)}: ${describeProblems(problems)}`);
    if ((value as { kind?: unknown } | null)?.kind === 'Cluster') {
      const cluster = check(clusterSchema, value);
      const settings = cluster.ok ? checkBrokerSettings(cluster.value.spec.config) : cluster;
      if (!settings.ok) throw refusal(settings.problems);
      return { topics: [], clusterSettings: settings.value };
    }
    const topic = check(topicSchema, value);
    if (!topic.ok) throw refusal(topic.problems);
    const plan = planTopic(topic.value, undefined);
    if (plan.action === 'refuse') throw refusal(plan.problems);
    return { topics: [{ topic: topic.value, source: sourceOf() }], clusterSettings: {} };
  });
}
