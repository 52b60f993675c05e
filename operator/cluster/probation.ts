import type { BrokerInfo } from '../../admin-api/contract.ts';
import { beganAt, onProbationFor, termsOfReturn } from '../../admin-api/probation-text.ts';
import type { BrokerMap } from '../../kube/broker-map.ts';
import { met, notReady, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';

/** A condition's message may have 32 KiB, and any number of disks may be full. */
const MAX_EXPLAINED = 5;

/** Who is on probation. It says only what the metadata holds, so the status is written when that changes and not otherwise. */
export function probationVerdict(map: BrokerMap, brokers: readonly BrokerInfo[]): Verdict {
  const held = brokers.flatMap(({ id, probation }) => (probation ? [{ pod: map.pod(id), probation }] : []));
  if (held.length === 0) return met('Responsive', 'No broker is on probation.');
  const sentences = held
    .slice(0, MAX_EXPLAINED)
    .flatMap(({ pod, probation }) => [
      `${pod} has been ${onProbationFor(probation)} since ${beganAt(probation)}.`,
      probation.evidence,
      termsOfReturn(probation),
    ]);
  const others = held.slice(MAX_EXPLAINED).map(({ pod }) => pod);
  if (others.length > 0) sentences.push(`Also on probation: ${listed(others)}.`);
  const message = [...sentences, '"kubectl tidemark doctor" gives the remedy.'].join(' ');
  return { ...notReady('OnProbation', message), isEachMessageNews: true };
}
