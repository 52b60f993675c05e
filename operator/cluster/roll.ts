// The rolling restart. The StatefulSet replaces no Pod by itself, so each goes when this evicts it.
//
// Why it is safe. A restart keeps the volume and is no worse than a crash, so the rules only have to protect min ISR.
// A broker that serves is evicted only if those before it are back, ready and in sync (`planRoll`), the controller says
// that it may stop, and the PodDisruptionBudget admits it. The API server admits one eviction of a ready Pod at a time,
// which holds also against a drain, or a second operator. Pods and brokers are read afresh before each step that
// stops one. Only a Pod that serves nobody is deleted unasked: its broker has not started or cannot register, or the
// whole cluster is down. Each step follows from what is there, so an operator that takes over needs no memory.
import type { V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import { AdminError } from '../../admin-api/client.ts';
import type { StopAnswer } from '../../admin-api/contract.ts';
import { isRejection } from '../../kube/api.ts';
import { type BrokerPlace, poolOf } from '../../kube/broker-map.ts';
import { selectorLabels, selectorText } from '../../kube/names.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { mayEvict } from '../eviction/may-evict.ts';
import { recordEvent } from '../runtime/events.ts';
import { conditionOf, met, notReady, underway, type Verdict } from '../runtime/status.ts';
import type { ClusterPlan } from './plan.ts';
import { listed, markOf } from './pod-state.ts';
import { listParts } from './pools/numbering.ts';
import { tryEviction } from './refused-eviction.ts';
import { isRolling, outdatedPods, planRoll, type RollState, type RollStep } from './roll-plan.ts';
import type { ClusterSecrets } from './secrets/ensure.ts';
import { strandedPods } from './secrets/rotation.ts';
import { type ClusterView, isBlank } from './view.ts';

const UP_TO_DATE = met('UpToDate', 'Every Pod runs the current spec.');

export interface Roll {
  readonly cluster: ClusterObject;
  readonly places: readonly BrokerPlace[];
  readonly idle: readonly number[];
  readonly plan: ClusterPlan;
  readonly secrets: ClusterSecrets;
  readonly view: ClusterView;
}

export interface RollProgress {
  readonly verdict: Verdict;
  readonly outdated: number;
}

/** Takes at most one step of a rolling restart, and says how it stands. */
export async function advanceRoll(context: Context, roll: Roll): Promise<RollProgress> {
  const { cluster, places, idle, plan, view } = roll;
  const pods = context.caches.podsOf(cluster.metadata);
  const { revisions, exposure, zonesByNode } = plan;
  const wanted = { places, idle, revisions, exposure, zonesByNode };
  let state: RollState = { ...wanted, pods, brokers: brokersIn(view) };
  const stranded = strandedPods(roll.secrets, cluster.metadata.name, pods);
  if (stranded.length > 0) return { verdict: secretReplaced(stranded), outdated: stranded.length };
  // The last broker too must catch up and lead again. At other times, who leads is not the operator's business.
  const wasRolling = isRolling(conditionOf(cluster, 'UpToDate'));
  if (outdatedPods(state).length === 0 && !wasRolling) return { verdict: UP_TO_DATE, outdated: 0 };

  try {
    if (['delete', 'evict'].includes(planRoll(state).step)) {
      if (!(await makesCurrentPods(context, roll))) return progress(state, waitingFor('the StatefulSet'));
      state = await readAfresh(context, cluster, state);
    }
    return progress(state, await takeStep(context, cluster, planRoll(state)));
  } catch (error) {
    if (error instanceof AdminError) return progress(state, waitingFor(`a broker to answer (${error.message})`));
    if (isRejection(error)) return progress(state, notReady('RollBlocked', error.message));
    throw error;
  }
}

function brokersIn(view: ClusterView): RollState['brokers'] {
  if (view.serving) return view.brokers;
  const answers = view.answers.filter((info) => info !== undefined);
  if (answers.length === 0 || answers.some(({ servedBy }) => servedBy.registered)) return 'unknown';
  return isBlank(view) ? 'unformed' : 'halted';
}

/** Old and new brokers would not know each other, so a roll could never get past the first. */
function secretReplaced(pods: readonly string[]): Verdict {
  const cause = 'The keyring was made again, and lacks the values that running brokers use.';
  return notReady(
    'SecretReplaced',
    `${cause} Put the old one back, or delete these Pods, all at once: ${listed(pods)}.`,
  );
}

/** Until the StatefulSets' controller has seen a new template, it would make the same Pod again. */
async function makesCurrentPods({ api }: Context, { cluster, plan }: Roll): Promise<boolean> {
  const sets = await listParts<V1StatefulSet>(api, 'StatefulSet', cluster.metadata);
  return [...plan.revisions].every(([pool, revision]) => {
    const set = sets.find((each) => poolOf(each) === pool);
    if (set === undefined || set.metadata.deletionTimestamp !== undefined) return false;
    const isSeen = set.status?.observedGeneration === set.metadata.generation;
    return isSeen && markOf(set.spec?.template, 'revision') === revision;
  });
}

/** A cache may not show yet that another Pod is on its way down. */
async function readAfresh({ api, admins }: Context, { metadata }: ClusterObject, state: RollState): Promise<RollState> {
  const { items: pods } = await api.list<V1Pod>('Pod', metadata.namespace, selectorText(selectorLabels(metadata.name)));
  if (typeof state.brokers === 'string') return { ...state, pods };
  return { ...state, pods, brokers: await admins.call(metadata, (admin) => admin.brokers()) };
}

async function takeStep(context: Context, cluster: ClusterObject, step: RollStep): Promise<Verdict> {
  const { api, admins } = context;
  const { metadata } = cluster;
  const mayStop = (id: number): Promise<StopAnswer> => admins.call(metadata, (admin) => admin.mayStop(id));
  const refusal = (id: number, { reason }: StopAnswer): string =>
    `${context.caches.brokerMapOf(cluster).pod(id)} may not stop: ${reason}.`;
  switch (step.step) {
    case 'done':
      return UP_TO_DATE;
    case 'wait': {
      const verdict = waitingFor(step.awaited);
      if (step.nextId === undefined) return verdict;
      const answer = await mayStop(step.nextId);
      return answer.mayStop ? verdict : underway('RollWaiting', `${verdict.message} ${refusal(step.nextId, answer)}`);
    }
    case 'electLeaders':
      await admins.call(metadata, (admin) => admin.electLeaders({ kind: 'preferred' }));
      return waitingFor(step.awaited);
    case 'delete': {
      for (const pod of step.pods) await api.deleteUnchanged('Pod', pod);
      const named = listed(step.pods.map((pod) => pod.metadata.name));
      return announce(context, cluster, `Replacing what does not serve: ${named}.`);
    }
    case 'evict': {
      const answer = await mayEvict(context, step.pod.metadata);
      if (!answer.mayStop) return underway('RollWaiting', refusal(step.id, answer));
      // The budget admits one eviction at a time, whether it is a roll's or a drain's.
      const refused = await tryEviction(api, step.pod);
      if (refused !== undefined) return refused;
      if (answer.warning !== undefined) {
        const message = `${step.pod.metadata.name}: ${answer.warning}.`;
        await recordEvent(context, 'Cluster', cluster, { type: 'Warning', reason: 'NoSpareReplica', message });
      }
      return announce(context, cluster, `Restarting ${step.pod.metadata.name}.`);
    }
  }
}

async function announce(context: Context, cluster: ClusterObject, message: string): Promise<Verdict> {
  await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'Restarting', message });
  return underway('Rolling', message);
}

function waitingFor(awaited: string): Verdict {
  return underway('Rolling', `Waiting for ${awaited}.`);
}

function progress(state: RollState, verdict: Verdict): RollProgress {
  const outdated = outdatedPods(state);
  const message = outdated.length === 0 ? verdict.message : `${verdict.message} Outdated: ${listed(outdated)}.`;
  return { verdict: { ...verdict, message }, outdated: outdated.length };
}
