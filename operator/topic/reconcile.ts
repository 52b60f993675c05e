import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import { checkBrokerSettings } from '../../apply/broker-settings.ts';
import { missingClusterProblem } from '../../apply/missing-cluster.ts';
import { slipsOf } from '../../apply/slips.ts';
import { applyTopic } from '../../apply/topic.ts';
import { isInternalTopic } from '../../broker/metadata/topic-names.ts';
import { topicDefaultsOf } from '../../broker/settings/broker-config.ts';
import { memberCountOf } from '../../crds/cluster-pools.ts';
import { check, describeProblems } from '../../crds/problems.ts';
import { type Topic, type TopicStatus, topicNameOf, topicSchema } from '../../crds/topic.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { ClusterObject, TopicObject } from '../caches.ts';
import { isReady } from '../cluster/pod-state.ts';
import type { Context } from '../context.ts';
import { deletionOf, readLiveCluster } from '../ownership/cascade.ts';
import { changeNotice, recordEvent } from '../runtime/events.ts';
import { hasFinalizer, setFinalizer } from '../runtime/finalizer.ts';
import { conditionOf, notReady, PAUSED, type Report, underway, type Verdict, writeStatus } from '../runtime/status.ts';
import { warningOf } from '../runtime/warning.ts';
import { pollMs } from '../runtime/work-queue.ts';
import { earlierCreation, recordCreation } from './creation-record.ts';
import { clusterOf, ownerOf } from './ownership.ts';
import { topicReport } from './report.ts';
import { shownFor } from './shown-health.ts';
import { healthBeside, isExplainedByRoll, unapplied } from './unapplied.ts';

/** How soon a change that was made behind the operator's back is put right. */
const SETTLED_POLL_MS = 30_000;
const UNSETTLED_POLL_MS = 5000;
const PROGRESS_POLL_MS = 2000;
const POLLS_A_SECOND = 100;
/** For these reasons a Cluster's spec is not applied, so the brokers that it asks for are not on their way. */
const STALLED: readonly unknown[] = ['InvalidSpec', 'Rejected', 'NameTaken'];

/** Resolves with how soon to look again. */
export async function reconcileTopic(context: Context, name: ObjectName): Promise<number | undefined> {
  const { api, caches, metrics } = context;
  const cached = caches.topics.get(name);
  if (cached === undefined) {
    metrics.forget('Topic', name);
    return undefined;
  }
  const deleted = cached.metadata.deletionTimestamp !== undefined;
  let topic = deleted
    ? cached
    : await setFinalizer(api, caches.topics, cached, cached.spec.deletionPolicy === 'Delete');
  let report: Report<TopicStatus>;
  try {
    if (deleted) return await finalize(context, topic);
    const admitted = await admit(context, topic);
    if ('holds' in admitted) report = unapplied(context, topic, admitted, await healthBeside(context, topic, admitted));
    else {
      const recorded = await recordCreation(context, topic);
      if (recorded === undefined) return undefined;
      topic = recorded;
      report = await converge(context, topic, admitted);
    }
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    const message = `The Cluster ${topic.spec.cluster} failed: ${error.message}`;
    report = unapplied(context, topic, notReady(deleted ? 'DeletionFailed' : 'ClusterNotReady', message));
  }
  if (isExplainedByRoll(context, topic, report))
    return pollMs(UNSETTLED_POLL_MS, caches.topicsByName.size, POLLS_A_SECOND);
  const warning = warningOf(slipsOf({ kind: 'Topic', spec: topic.spec }, clusterOf(context, topic)?.spec));
  await writeStatus(context, caches.topics, topic, { ...report, conditions: { ...report.conditions, ...warning } });
  const { Ready } = report.conditions;
  if (Ready?.holds || Ready === PAUSED) {
    metrics.markSettled('Topic', name);
    return pollMs(SETTLED_POLL_MS, caches.topicsByName.size, POLLS_A_SECOND);
  }
  metrics.markUnsettled('Topic', name, { generation: topic.metadata.generation, ...report.progress });
  const leastMs = Ready?.reason === 'Reassigning' ? PROGRESS_POLL_MS : UNSETTLED_POLL_MS;
  return pollMs(leastMs, metrics.unsettledCount, POLLS_A_SECOND);
}

interface Admitted {
  readonly resource: Topic;
  readonly cluster: ClusterObject;
}

/** What is to be applied and where, or why nothing is. */
async function admit(context: Context, topic: TopicObject): Promise<Admitted | Verdict> {
  const { caches, admins } = context;
  if (topic.spec.paused) return PAUSED;
  const checked = check(topicSchema, topic);
  if (!checked.ok) return notReady('InvalidSpec', describeProblems(checked.problems));
  const earlier = await earlierCreation(context, topic);
  if (earlier !== undefined) return earlier;
  const owner = ownerOf(topic, caches.topicsByName.like(topic));
  if (owner.metadata.uid !== topic.metadata.uid) {
    const message = `The Topic ${owner.metadata.name} already manages "${topicNameOf(topic)}". Delete one of the two.`;
    return notReady('Conflict', message);
  }

  const cluster = clusterOf(context, topic);
  if (cluster === undefined) {
    const problem = missingClusterProblem(topic, caches.liveClusterNames(topic.metadata.namespace));
    return notReady('ClusterNotFound', describeProblems([problem]));
  }
  const waiting = underway('ClusterNotReady', `Waiting for the brokers of the Cluster ${topic.spec.cluster}.`);
  if (!caches.podsOf(cluster.metadata).some(isReady)) return waiting;
  const isPlaced = topic.status?.topicId !== undefined;
  const mayApply =
    isPlaced || (await admins.call(cluster.metadata, (admin) => canPlace(admin, cluster, checked.value)));
  return mayApply ? { resource: checked.value, cluster } : waiting;
}

function converge(context: Context, topic: TopicObject, { resource, cluster }: Admitted): Promise<Report<TopicStatus>> {
  return context.admins.call(cluster.metadata, async (admin) => {
    const declared = checkBrokerSettings(cluster.spec.config ?? {});
    const result = await applyTopic(admin, resource, declared.ok ? topicDefaultsOf(declared.value) : {});
    const changes = result.action === 'refuse' ? [] : result.changes;
    for (const change of changes) await recordEvent(context, 'Topic', topic, changeNotice(change));
    const shown = result.topic && { ...result.topic, health: shownFor(context, cluster, topic, result.topic.health) };
    return topicReport(
      shown ? { ...result, topic: shown } : result,
      context.metrics.lagFalls(cluster.metadata),
      topic.status,
    );
  });
}

/**
 * While a new cluster's brokers are still arriving, a new topic would be crowded onto the first, or get too few replicas.
 * One that grows fills its new brokers whenever they come.
 */
async function canPlace(admin: AdminClient, cluster: ClusterObject, topic: Topic): Promise<boolean> {
  const isStalled = cluster.spec.paused || STALLED.includes(conditionOf(cluster, 'Ready')?.reason);
  // The brokers that are being replaced still take new topics.
  if (isStalled || conditionOf(cluster, 'Balanced')?.reason === 'AwaitingBrokers') return true;
  const { brokers } = await admin.cluster();
  if (brokers.total >= memberCountOf(cluster.spec) || (await admin.layout()).balancing) return true;
  return (await admin.briefTopic(topicNameOf(topic))) !== undefined;
}

/** Without its Cluster the topic cannot be deleted, and waiting would only hold up the namespace. */
async function finalize(context: Context, topic: TopicObject): Promise<undefined> {
  if (!hasFinalizer(topic)) return;
  const owns = ownerOf(topic, context.caches.topicsByName.like(topic)).metadata.uid === topic.metadata.uid;
  // One that never got as far as managing the topic has no right to delete it.
  const managed = owns && topic.status?.topicId !== undefined && !isInternalTopic(topicNameOf(topic));
  if (managed && topic.spec.deletionPolicy === 'Delete' && deletionOf(topic).cascade !== 'orphan') {
    const cluster = await readLiveCluster(context, topic);
    const name = topicNameOf(topic);
    if (cluster !== undefined) await context.admins.call(cluster.metadata, (admin) => deleteIfPresent(admin, name));
    else {
      const message = `The Cluster ${topic.spec.cluster} is gone, so the topic ${name} stays on any volumes that it has left.`;
      await recordEvent(context, 'Topic', topic, { type: 'Warning', reason: 'TopicRetained', message });
    }
  }
  await setFinalizer(context.api, context.caches.topics, topic, false);
}

async function deleteIfPresent(admin: AdminClient, name: string): Promise<void> {
  try {
    await admin.deleteTopic(name);
  } catch (error) {
    if (!(error instanceof AdminError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION')) throw error;
  }
}
