import { parseAllDocuments } from 'yaml';
import { clusterSchema } from '../../crds/cluster.ts';
import { check, describeProblems } from '../../crds/problems.ts';
import { type Topic, topicNameOf, topicSchema } from '../../crds/topic.ts';
import { planTopic } from '../../operator/topic/plan.ts';
import { readText } from '../text-file.ts';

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
  const documents = parseAllDocuments(readText(path), { merge: true }).flatMap((document, index) => {
    const source = `${path}, document ${index + 1}`;
    const [error] = document.errors;
    if (error !== undefined) throw new Error(`${source}: ${error.message}`);
    const value: unknown = document.toJS();
    return value === null ? [] : [{ value, source }];
  });
  if (documents.length === 0) throw new Error(`${path} holds no resources`);
  return documents.flatMap(({ value, source }) => {
    const isCluster = (value as { kind?: unknown }).kind === 'Cluster';
    const cluster = isCluster ? check(clusterSchema, value) : undefined;
    if (cluster?.ok) return [];
    const topic = cluster ?? check(topicSchema, value);
    if (!topic.ok) throw new Error(`${source}: ${describeProblems(topic.problems)}`);
    const plan = planTopic(topic.value, undefined);
    if (plan.action === 'refuse') throw new Error(`${source}: ${describeProblems(plan.problems)}`);
    return [{ topic: topic.value, source }];
  });
}
