import type { V1Pod } from '@kubernetes/client-node';
import type { BrokerInfo } from '../../admin-api/contract.ts';
import type { BrokerPlace } from '../../kube/broker-map.ts';
import type { Stored } from '../../kube/objects.ts';
import { advertisesOtherAddress, type Exposure } from './listeners/exposure.ts';
import { hasStarted, isReady, isTerminating, markOf, sidecarTrouble, whyNotReady } from './pod-state.ts';
import { awaitsOthersThan } from './pools/formation.ts';

const ROLL_REASONS: readonly unknown[] = ['Rolling', 'RollWaiting', 'RollBlocked'];

export interface RollState {
  /** The brokers that run. Other Pods are on their way out. */
  readonly places: readonly BrokerPlace[];
  /** The ids of those that hold nothing. They are restarted too, and never waited for. */
  readonly idle: readonly number[];
  /** By pool. */
  readonly revisions: ReadonlyMap<string, string>;
  readonly exposure: Exposure;
  readonly zonesByNode: Readonly<Record<string, string>>;
  readonly pods: readonly Stored<V1Pod>[];
  /**
   * The controller's view, or why there is none: `unformed` if no broker has ever been part of a cluster,
   * `halted` if those that answer are all unregistered, and otherwise `unknown`.
   */
  readonly brokers: readonly BrokerInfo[] | 'unformed' | 'halted' | 'unknown';
}

export type RollStep =
  | { readonly step: 'done' }
  /** They serve nobody, so stopping them costs nothing. */
  | { readonly step: 'delete'; readonly pods: readonly Stored<V1Pod>[] }
  /** If the controller agrees. */
  | { readonly step: 'evict'; readonly id: number; readonly pod: Stored<V1Pod> }
  | { readonly step: 'electLeaders'; readonly awaited: string }
  | { readonly step: 'wait'; readonly awaited: string; readonly nextId?: number };

interface Member {
  readonly id: number;
  readonly pool: string;
  readonly name: string;
  readonly pod: Stored<V1Pod> | undefined;
  /** Only if it is active, and in this very Pod. */
  readonly broker: BrokerInfo | undefined;
  /** The controller serves, and no broker has registered from this Pod. */
  readonly isUnregistered: boolean;
}
type Present = Member & { readonly pod: Stored<V1Pod> };

/** Whether the condition's reason is one that a roll gives until it is done. */
export function isRolling(condition: { readonly reason: string } | undefined): boolean {
  return ROLL_REASONS.includes(condition?.reason);
}

export function outdatedPods(state: RollState): string[] {
  return membersOf(state).flatMap((member) => (isOutdated(state, member) ? [member.name] : []));
}

/** The next step of a rolling restart. It follows from what is there now, so any replica of the operator can take it. */
export function planRoll(state: RollState): RollStep {
  const members = membersOf(state);
  const outdated = members.filter((each): each is Present => isOutdated(state, each) && !isTerminating(each.pod));
  const others = members.filter(({ id }) => !state.idle.includes(id) && !outdated.some((each) => each.id === id));

  // While the new spec has not shown that it starts, a Pod that has merely crashed is left to come back on the old one.
  const isRunning = ({ pod }: Member): boolean => pod !== undefined && !isTerminating(pod) && hasStarted(pod);
  const isSpecUntried = others.length > 0 && !others.some(isRunning);
  // One that runs and cannot register is unready for good, and would hold up every other.
  const notServing = outdated.filter(({ pod, broker, isUnregistered }) =>
    hasStarted(pod) ? isUnregistered && !isReady(pod) : broker === undefined,
  );
  const replaceable = isSpecUntried ? notServing.filter(({ pod }) => pod.status?.phase === 'Pending') : notServing;
  if (replaceable.length > 0) return { step: 'delete', pods: replaceable.map(({ pod }) => pod) };

  const [next] = outdated.toSorted((a, b) => restartOrder(a) - restartOrder(b) || b.id - a.id);
  if (typeof state.brokers === 'string') {
    // The change may be what mends a cluster that cannot form, and it has nobody to ask.
    const isDown = state.brokers !== 'unknown' && !members.some(({ pod }) => isReady(pod));
    if (next !== undefined && isDown && others.every(isRunning)) return { step: 'delete', pods: [next.pod] };
    return { step: 'wait', awaited: 'a broker to answer' };
  }

  const nextId = next?.id;
  for (const { name, pod, broker } of others) {
    if (broker !== undefined && broker.outOfSync > 0 && !isTerminating(pod)) {
      return { step: 'wait', awaited: `${name} to catch up (replicas out of sync: ${broker.outOfSync})`, nextId };
    }
    if (!isReady(pod)) return { step: 'wait', awaited: `${name} (${whyNotReady(pod)})`, nextId };
    if (broker === undefined) return { step: 'wait', awaited: `${name} to register`, nextId };
    const sidecar = pod && sidecarTrouble(pod);
    if (sidecar !== undefined) return { step: 'wait', awaited: `${name} (${sidecar})`, nextId };
  }
  const idle = others.find(({ broker }) => broker !== undefined && broker.dueToLead > 0);
  if (idle !== undefined) return { step: 'electLeaders', awaited: `${idle.name} to lead again` };
  return next === undefined ? { step: 'done' } : { step: 'evict', id: next.id, pod: next.pod };
}

/** One that is down, behind or short of a sidecar goes first, since the others may not stop. The controller goes last. */
function restartOrder({ pod, broker }: Present): number {
  if (broker === undefined) return 0;
  if (!isReady(pod) || sidecarTrouble(pod) !== undefined) return 1;
  return broker.controller ? 3 : 2;
}

function membersOf({ places, idle, pods, brokers }: RollState): Member[] {
  return places.flatMap(({ id, pool, pod: name }) => {
    const pod = pods.find(({ metadata }) => metadata.name === name);
    if (idle.includes(id) && isTerminating(pod)) return [];
    const known = typeof brokers === 'string' ? undefined : brokers.find((broker) => broker.id === id);
    const isHere = known !== undefined && known.peerAddress.host === pod?.status?.podIP;
    const isUnregistered = typeof brokers !== 'string' && !isHere;
    return { id, pool, name, pod, broker: isHere && known.state === 'active' ? known : undefined, isUnregistered };
  });
}

function isOutdated(state: RollState, { pool, name, pod, broker }: Member): boolean {
  if (pod === undefined) return false;
  if (markOf(pod, 'revision') !== state.revisions.get(pool)) return true;
  // It would wait for ever for brokers that are no longer to come.
  if (state.brokers === 'unformed') return awaitsOthersThan(markOf(pod, 'brokers'), state.places);
  if (broker === undefined || !isReady(pod)) return false;
  // A broker reads its zone and its outside addresses as it starts, and any of them may become known only later.
  const zone = state.zonesByNode[pod.spec?.nodeName ?? ''];
  if (zone && zone !== broker.zone) return true;
  return advertisesOtherAddress(state.exposure, broker, name, pod.spec?.nodeName);
}
