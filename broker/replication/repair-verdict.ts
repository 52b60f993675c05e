import type { CopyAnswer, RepairVerdict, Wanted } from '../log/damage/copies.ts';

/** Another replica of the partition, and what it has said of the damaged offsets. */
export interface Witness {
  /** It is in the ISR or eligible to lead, so it holds all that is committed. */
  readonly isComplete: boolean;
  readonly answer: CopyAnswer;
}

export interface Durability {
  readonly minIsr: number;
  /** No write is acknowledged before it is synced. */
  readonly syncsEachWrite: boolean;
}

/**
 * Decides what takes the place of damaged records. They are given up only when every other replica has said that it
 * lacks them, so a replica that is down is waited for. The log is cut only where nothing committed can be lost by it.
 */
export function judgeRepair(wanted: Wanted, witnesses: readonly Witness[], durability: Durability): RepairVerdict {
  const answers = witnesses.map(({ answer }) => answer);
  for (const answer of answers) if (answer.kind === 'sound') return { kind: 'copy', batches: answer.batches };
  const fromComplete = witnesses.flatMap(({ answer, isComplete }) => (isComplete ? answer : []));
  if (!wanted.isKnownCommitted && fromComplete.some(({ kind }) => kind === 'absent')) return { kind: 'cut' };
  if (fromComplete.some((answer) => answer.kind === 'unfit' && answer.log === 'sound')) return { kind: 'cut' };
  if (answers.some(({ kind }) => kind === 'unknown')) return { kind: 'wait' };
  // In mid-upgrade. A broker that waited here would stay out of sync, and so keep the others from being upgraded.
  if (fromComplete.some(({ kind }) => kind === 'unsupported')) return { kind: 'cut' };
  if (answers.some(({ kind }) => kind === 'unsupported')) return { kind: 'wait' };
  if (fromComplete.some((answer) => willBeFitToCopy(answer, wanted))) return { kind: 'wait' };
  // With no whole log to copy, records go before tombstones.
  for (const answer of answers) if (answer.kind === 'unfit') return { kind: 'copy', batches: answer.batches };
  for (const answer of answers) if (answer.kind === 'deleted') return { kind: 'skip', untilOffset: answer.untilOffset };
  if (!wanted.isKnownCommitted && wasNeverAcknowledged(wanted, answers, durability)) return { kind: 'cut' };
  const ends = answers.flatMap((answer) => (answer.kind === 'damaged' ? answer.untilOffset : []));
  return { kind: 'lose', untilOffset: Math.min(wanted.endOffset, ...ends) };
}

/** Of two damaged logs that cannot be mixed, the one from which more has expired is repaired first. */
function willBeFitToCopy(answer: CopyAnswer, { compacted }: Wanted): boolean {
  return answer.kind === 'unfit' && (answer.log === 'being checked' || answer.expiredOffset > compacted.expiredOffset);
}

/** For records that no replica has sound, after a crash. */
function wasNeverAcknowledged({ mayBeTorn }: Wanted, answers: readonly CopyAnswer[], durability: Durability): boolean {
  if (mayBeTorn && durability.syncsEachWrite) return true;
  if (durability.minIsr < 2 || answers.some(({ kind }) => kind !== 'absent')) return false;
  // A second replica would have had them. Empty ones may have lost their disks, and prove nothing against rot.
  return mayBeTorn || answers.some((answer) => answer.kind === 'absent' && !answer.isEmpty);
}
