// When the brokers are told of which of them the cluster is to consist.
import { type ChangeLayout, membersOf } from '../../../admin-api/contract.ts';
import { sameIds } from '../../../broker/metadata/id-lists.ts';
import { isPlainSize } from '../../../broker/metadata/members.ts';
import { topicNameOf } from '../../../crds/topic.ts';
import type { TopicObject } from '../../caches.ts';
import { listed } from '../pod-state.ts';
import { knownIds, type Serving } from '../view.ts';

export type MembersStep =
  | { readonly step: 'none' }
  | { readonly step: 'refuse'; readonly remedy: string }
  /** These are to get replicas, and are not up. */
  | { readonly step: 'wait'; readonly awaited: readonly number[] }
  | { readonly step: 'tell'; readonly change: ChangeLayout };

export function planMembers(wanted: readonly number[], view: Serving, topics: readonly TopicObject[]): MembersStep {
  const told = membersOf(view.layout);
  if (told !== undefined && sameIds(told, wanted)) return { step: 'none' };
  const remedy = whyRefused(wanted, view, topics);
  if (remedy !== undefined) return { step: 'refuse', remedy };
  const awaited = awaitedBrokers(wanted, view);
  if (awaited.length > 0) return { step: 'wait', awaited };
  return { step: 'tell', change: isPlainSize(wanted) ? { brokers: wanted.length } : { members: [...wanted] } };
}

function whyRefused(wanted: readonly number[], view: Serving, topics: readonly TopicObject[]): string | undefined {
  if (wanted.length === 0) return 'that is every broker. Leave some out, or add brokers';
  if (!isPlainSize(wanted) && view.info.format === undefined)
    return 'brokers of release 0.1.0 know neither pools nor drained brokers. This waits until all run a later image';
  // The brokers know the topics that exist. A resource may ask for replicas that its topic does not have yet.
  // One that does not fit even now is that Topic's own problem.
  const present = view.layout.brokers ?? knownIds(view).length;
  const tooWide = topics.filter(({ spec: { replicas = 0 } }) => replicas > wanted.length && replicas <= present);
  if (tooWide.length === 0) return undefined;
  const named = listed(tooWide.map((topic) => `"${topicNameOf(topic)}" has ${topic.spec.replicas}`).sort());
  return `that leaves too few brokers for every topic's replicas: topic ${named}. Lower their replicas first`;
}

/**
 * No broker is emptied before all that take over are there. The first to start would get every replica, whatever its
 * zone, and a new topic would find too few brokers.
 */
function awaitedBrokers(wanted: readonly number[], { layout, brokers }: Serving): number[] {
  const going = brokers.filter(({ id, leaving }) => !wanted.includes(id) && !leaving);
  // With no topic yet they would stop at once, and might leave no broker at all.
  const hasTopics = brokers.some(({ replicas }) => replicas > 0);
  if (!going.some(({ replicas }) => replicas > 0 || !hasTopics)) return [];
  const members = membersOf(layout);
  return wanted.filter((id) => {
    const broker = brokers.find((each) => each.id === id);
    return broker === undefined || (members?.includes(id) === false && broker.state !== 'active');
  });
}
