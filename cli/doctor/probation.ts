import type { BrokerInfo, ProbationInfo } from '../../admin-api/contract.ts';
import { beganAt, onProbationFor, termsOfReturn } from '../../admin-api/probation-text.ts';
import type { Place } from '../connect/target.ts';
import { counted, duration, present } from '../terminal/text.ts';
import type { Facts } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';
import { logsRemedy, startRemedy } from './remedies.ts';

type OnProbation<Broker = BrokerInfo> = Broker & { readonly probation: ProbationInfo };

const LONG_ABSENCE_MS = 30_000;

const ADVICE: Readonly<Record<string, readonly string[]>> = {
  slow_loop: [
    'Look for a CPU limit, a crowded machine or swapping. If its log blames garbage collection, give it more memory.',
  ],
  slow_disk: [
    "Check its volume's latency, its limits of IOPS and throughput, and the kernel log of its machine.",
    'If the disk is failing, start the broker with an empty volume while the other replicas are in sync.',
  ],
  slow_link: ["Check its machine's network for packet loss, errors and a bandwidth limit that is used up."],
  flapping: ['Find out why it keeps stopping: crashes, kills for memory, a machine that pauses, or a link that drops.'],
  disk_full: ['Its volume has room again. Keep it from filling anew, which would double the hold.'],
};

export function brokersOnProbation(facts: Facts): Finding[] {
  return facts.brokers.filter(isOnProbation).map((broker) => ({
    code: 'OnProbation',
    severity: 'warning',
    broker: broker.id,
    cause: `Broker ${broker.id} is ${onProbationFor(broker.probation)}`,
    evidence: present(...describeProbation(broker), ...consequences(broker)),
    remedies: remediesFor(facts.place, broker),
  }));
}

export function isOnProbation<Broker extends BrokerInfo>(broker: Broker): broker is OnProbation<Broker> {
  return broker.probation !== undefined;
}

/** On what evidence, since when, and when it may return. */
export function describeProbation({ probation }: OnProbation): string[] {
  return [probation.evidence, `The probation began at ${beganAt(probation)}. ${outlook(probation)}`];
}

/** Whether its probation explains that it does not answer. A slow broker may be late, and a flapping one fenced for a while. */
export function isAwayOnProbation({ probation, state, down }: BrokerInfo): boolean {
  if (probation === undefined || probation.reason === 'disk_full') return false;
  if (state === 'active') return true;
  return state === 'fenced' && probation.reason === 'flapping' && (down?.forMs ?? 0) < LONG_ABSENCE_MS;
}

function outlook(probation: ProbationInfo): string {
  const { healthyMs, holdMs } = probation;
  if (healthyMs === undefined) return termsOfReturn(probation);
  if (healthyMs === 0) return `It is still unwell. ${termsOfReturn(probation)}`;
  const left = duration(Math.max(0, holdMs - healthyMs) / 1000);
  return `It has been healthy for ${duration(healthyMs / 1000)}, and returns in ${left} if it stays so.`;
}

function consequences({ state, replicas, leaders, heldOut = 0, outOfSync, probation }: OnProbation): string[] {
  if (state === 'fenced') return ['It is down or out of touch now, and the controller has fenced it.'];
  const inSync = replicas - heldOut - outOfSync;
  return present(
    heldOut > 0 && `It is kept out of the ISR of ${counted(heldOut, 'partition')}, and goes on copying.`,
    inSync > 0 &&
      probation.reason !== 'disk_full' &&
      `It is still in the ISR of ${counted(inSync, 'partition')}, where writes with acks=all wait for it.`,
    leaders > 0 && `It still leads ${counted(leaders, 'partition')} that no other broker has taken.`,
  );
}

function remediesFor(place: Place, { id, state, probation: { reason } }: OnProbation): Remedy[] {
  const advice = (Object.hasOwn(ADVICE, reason) ? ADVICE[reason] : undefined) ?? [];
  const isOfItsNode = ['slow_loop', 'slow_link', 'flapping'].includes(reason);
  return present<Remedy>(
    ...advice.map((each) => ({ advice: each })),
    state === 'fenced' && place.kind !== 'kubernetes' && startRemedy(place, id),
    logsRemedy(place, id),
    place.kind === 'kubernetes' &&
      isOfItsNode && {
        advice: 'If its node is to blame, drain that node. This shows the node, and why the Pod last ended:',
        command: `${place.kubectl} describe pod ${place.podOf(id)}`,
      },
  );
}
