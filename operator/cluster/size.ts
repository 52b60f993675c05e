import type { Problem } from '../../crds/problems.ts';
import { topicNameOf } from '../../crds/topic.ts';
import { names } from '../../kube/names.ts';
import type { TopicObject } from '../caches.ts';
import { met, underway, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';
import { type ClusterView, isBlank, knownBrokers, type Serving } from './view.ts';

export interface Sizing {
  readonly wanted: number;
  /** How many Pods there are to be at present. */
  readonly running: number;
  /** Whether this resource has ever seen its cluster serve. */
  readonly hasFormed: boolean;
  /** How many Pods it takes to use every claim that an earlier Cluster has left. */
  readonly inherited?: number;
  readonly view: ClusterView;
}

/** A broker's Pod goes only on the cluster's word that it holds nothing. In doubt, all stay. */
export function podsToRun(sizing: Sizing): number {
  const { running, hasFormed, inherited = 0, view } = sizing;
  // Fewer brokers, on empty volumes, would form a new cluster beside the data.
  const wanted = Math.max(sizing.wanted, hasFormed || view.serving ? 0 : inherited);
  if (!hasFormed && isBlank(view)) return wanted;
  const accepted = view.serving ? view.layout.brokers : null;
  if (view.serving && accepted !== null && view.layout.leaving.every(({ drained }) => drained)) {
    return Math.max(wanted, accepted);
  }
  return Math.max(wanted, running, accepted ?? 0, knownBrokers(view));
}

/** The brokers know the topics that exist. A resource may ask for replicas that its topic does not have yet. */
export function topicsInTheWay(wanted: number, view: Serving, topics: readonly TopicObject[]): Problem | undefined {
  const present = view.layout.brokers ?? knownBrokers(view);
  // One that does not fit even now is that Topic's own problem.
  const tooWide = topics.filter(({ spec: { replicas = 0 } }) => replicas > wanted && replicas <= present);
  if (tooWide.length === 0) return undefined;
  const named = listed(tooWide.map((topic) => `"${topicNameOf(topic)}" has ${topic.spec.replicas}`).sort());
  const remedy = `that is too few for every topic's replicas: topic ${named}. Lower their replicas first`;
  return { field: 'spec.brokers', value: wanted, remedy };
}

export function balanceVerdict(cluster: string, { layout }: Serving, surplusPods: readonly string[]): Verdict {
  const awaited = layout.waitingForBrokers.map((id) => names.pod(cluster, id));
  const moves = `Partitions being moved: ${layout.reassigning}.${awaited.length > 0 ? ` Waiting for ${listed(awaited)}.` : ''}`;
  const holding = layout.leaving.filter(({ drained }) => !drained);
  if (holding.length > 0) {
    const left = holding.map(({ id, replicas }) => `${replicas} on ${names.pod(cluster, id)}`);
    return underway('Draining', `Replicas left: ${listed(left)}. ${moves}`);
  }
  const going = new Set([...surplusPods, ...layout.leaving.map(({ id }) => names.pod(cluster, id))]);
  if (going.size > 0) return underway('Draining', `Removing ${listed([...going].sort())}.`);
  if (layout.balancing) return underway('Balancing', `Spreading replicas and leaders. ${moves}`);
  return met('Balanced', 'No broker is being filled or drained.');
}
