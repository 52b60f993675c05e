import { type AdminClient, AdminError } from '../../broker/admin/client.ts';
import { check, describeProblems } from '../../crds/problems.ts';
import { type Topic, type TopicStatus, topicNameOf, topicSchema } from '../../crds/topic.ts';
import type { ClusterObject, TopicObject } from '../caches.ts';
import { isReady } from '../cluster/health.ts';
import type { Context } from '../context.ts';
import { hasFinalizer, setFinalizer } from '../kube/finalizer.ts';
import type { ObjectName } from '../kube/objects.ts';
import { notReady, type Report, type Verdict, writeStatus } from '../kube/status.ts';
import { applyTopic, type TopicResult } from './apply.ts';
import { ownerOf } from './ownership.ts';

/** How soon a change that was made behind the operator's back is put right. */
const SETTLED_POLL_MS = 30_000;
const UNSETTLED_POLL_MS = 5000;

/** Resolves with how soon to look again. */
export async function reconcileTopic(context: Context, name: ObjectName): Promise<number | undefined> {
  const topic = context.caches.topics.get(name);
  if (topic === undefined) return undefined;
  const deleted = topic.metadata.deletionTimestamp !== undefined;
  if (!deleted) await setFinalizer(context.api, 'Topic', topic, topic.spec.deletionPolicy === 'Delete');
  let report: Report<TopicStatus>;
  try {
    if (deleted) return await finalize(context, topic);
    report = await converge(context, topic);
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    const message = `The Cluster ${topic.spec.cluster} failed: ${error.message}`;
    report = unapplied(topic, notReady(deleted ? 'DeletionFailed' : 'ClusterNotReady', message));
  }
  await writeStatus(context.api, 'Topic', topic, report);
  return report.conditions.Ready?.holds ? SETTLED_POLL_MS : UNSETTLED_POLL_MS;
}

async function converge(context: Context, topic: TopicObject): Promise<Report<TopicStatus>> {
  const { caches, admins } = context;
  const checked = check(topicSchema, topic);
  if (!checked.ok) return unapplied(topic, notReady('InvalidSpec', describeProblems(checked.problems)));
  const owner = ownerOf(topic, caches.topics.list(topic.metadata.namespace));
  if (owner.metadata.uid !== topic.metadata.uid) {
    const message = `The Topic ${owner.metadata.name} already manages "${topicNameOf(topic)}". Delete one of the two.`;
    return { conditions: { Ready: notReady('Conflict', message) } };
  }

  const cluster = clusterOf(context, topic);
  if (cluster === undefined) {
    const remedy = `there is no such Cluster in the namespace ${topic.metadata.namespace}; create it`;
    const message = describeProblems([{ field: 'spec.cluster', value: topic.spec.cluster, remedy }]);
    return unapplied(topic, notReady('ClusterNotFound', message));
  }
  const waiting = notReady('ClusterNotReady', `Waiting for the brokers of the Cluster ${topic.spec.cluster}.`);
  if (!caches.podsOf(cluster.metadata).some(isReady)) return unapplied(topic, waiting);
  return admins.call(cluster.metadata, async (admin) => {
    if (topic.status?.topicId === undefined && !(await canPlace(admin, cluster, checked.value))) {
      return unapplied(topic, waiting);
    }
    return reportOf(await applyTopic(admin, checked.value));
  });
}

/** While a cluster's brokers are still arriving, a new topic would be crowded onto the first, or get too few replicas. */
async function canPlace(admin: AdminClient, cluster: ClusterObject, topic: Topic): Promise<boolean> {
  const { brokers } = await admin.cluster();
  return brokers.total >= cluster.spec.brokers || (await admin.topic(topicNameOf(topic))) !== undefined;
}

function clusterOf({ caches }: Context, { metadata, spec }: TopicObject): ClusterObject | undefined {
  const cluster = caches.clusters.get({ namespace: metadata.namespace, name: spec.cluster });
  return cluster?.metadata.deletionTimestamp === undefined ? cluster : undefined;
}

/** Keeps what was last known of the topic, except its health. */
function unapplied({ status }: TopicObject, verdict: Verdict): Report<TopicStatus> {
  const { topicId, partitions, replicas } = status ?? {};
  return { conditions: { Ready: verdict }, fields: { topicId, partitions, replicas } };
}

function reportOf(result: TopicResult): Report<TopicStatus> {
  const { topic } = result;
  const fields = topic && {
    topicId: topic.id,
    partitions: topic.partitions,
    replicas: topic.replicas,
    underReplicatedPartitions: topic.health.underReplicated,
  };
  return { conditions: { Ready: verdictOn(result) }, fields };
}

function verdictOn(result: TopicResult): Verdict {
  if (result.action === 'refuse') return notReady(result.reason, describeProblems(result.problems));
  const { offline } = result.topic.health;
  if (offline > 0) return notReady('PartitionsOffline', `Partitions without a leader: ${offline}.`);
  return { holds: true, reason: 'InSync', message: 'The topic matches this resource.' };
}

/** Without its Cluster the topic cannot be deleted, and waiting would only hold up the namespace. */
async function finalize(context: Context, topic: TopicObject): Promise<undefined> {
  if (!hasFinalizer(topic)) return;
  const cluster = clusterOf(context, topic);
  const owns = ownerOf(topic, context.caches.topics.list(topic.metadata.namespace)).metadata.uid === topic.metadata.uid;
  // One that never got as far as managing the topic has no right to delete it.
  const managed = owns && topic.status?.topicId !== undefined;
  if (cluster !== undefined && managed && topic.spec.deletionPolicy === 'Delete') {
    await context.admins.call(cluster.metadata, (admin) => deleteIfPresent(admin, topicNameOf(topic)));
  }
  await setFinalizer(context.api, 'Topic', topic, false);
}

async function deleteIfPresent(admin: AdminClient, name: string): Promise<void> {
  try {
    await admin.deleteTopic(name);
  } catch (error) {
    if (!(error instanceof AdminError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION')) throw error;
  }
}
