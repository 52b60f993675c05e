import { type AdminClient, AdminError } from '../../broker/admin/client.ts';
import type { TopicSummary } from '../../broker/admin/contract.ts';
import type { Problem } from '../../crds/problems.ts';
import { type Topic, topicNameOf } from '../../crds/topic.ts';
import { lossesByAdoption, planTopic, type TopicRefusal } from './plan.ts';

export type TopicResult =
  | { readonly action: 'none' | 'create' | 'update'; readonly topic: TopicSummary }
  | (TopicRefusal & { readonly topic: TopicSummary | undefined });

/** Makes the cluster's topic match its resource. Rejects with an `AdminError` if the fault is not the resource's. */
export async function applyTopic(admin: AdminClient, resource: Topic, isAdopting = false): Promise<TopicResult> {
  const name = topicNameOf(resource);
  const topic = await admin.topic(name);
  const plan = planTopic(resource, topic);
  const problems = isAdopting && topic && plan.action === 'update' ? lossesByAdoption(resource, topic) : [];
  // Without the topic, the status does not record it as adopted.
  if (problems.length > 0) return { action: 'refuse', reason: 'InvalidSpec', problems, topic: undefined };
  try {
    if (plan.action === 'create') return { action: 'create', topic: await admin.createTopic(plan.request) };
    if (plan.action === 'update') return { action: 'update', topic: await admin.updateTopic(name, plan.request) };
  } catch (error) {
    const problem = error instanceof AdminError ? problemBehind(error, resource) : undefined;
    if (problem === undefined) throw error;
    return { action: 'refuse', reason: 'InvalidSpec', problems: [problem], topic };
  }
  if (plan.action === 'refuse') return { ...plan, topic };
  if (topic === undefined) throw new Error('The plan left a missing topic alone.');
  return { action: 'none', topic };
}

/** Some faults, such as more replicas than brokers, only the cluster can see. */
function problemBehind({ code, message: remedy }: AdminError, { metadata, spec }: Topic): Problem | undefined {
  switch (code) {
    case 'INVALID_REPLICATION_FACTOR':
      return { field: 'spec.replicas', value: spec.replicas, remedy };
    case 'INVALID_REPLICA_ASSIGNMENT':
      return { field: 'spec.leaderZones', value: spec.leaderZones, remedy };
    case 'INVALID_PARTITIONS':
    case 'POLICY_VIOLATION':
      return { field: 'spec.partitions', value: spec.partitions, remedy };
    case 'INVALID_CONFIG':
      return { field: 'spec.config', value: spec.config, remedy };
    case 'INVALID_TOPIC_EXCEPTION':
      return spec.topicName === undefined
        ? { field: 'metadata.name', value: metadata.name, remedy }
        : { field: 'spec.topicName', value: spec.topicName, remedy };
    default:
      return undefined;
  }
}
