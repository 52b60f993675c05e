import type { CopyAnswer, RepairVerdict, Wanted } from '../log/damage/copies.ts';

/**
 * - `complete`: it is in the ISR or eligible to lead, so it holds all that is committed.
 * - `remembered`: it did, and may have lost some since.
 */
export type Standing = 'complete' | 'remembered' | 'out of sync';

/** Another replica of the partition, and what it has said of the damaged offsets. */
export interface Witness {
  readonly standing: Standing;
  readonly answer: CopyAnswer;
}

/** The replica that is damaged. */
export interface Asker {
  readonly standing: Standing;
  readonly minIsr: number;
  /** No write is acknowledged before it is synced. */
  readonly syncsEachWrite: boolean;
}

/**
 * Decides what takes the place of damaged records. They are given up only when every other replica has said that it
 * lacks them, so a replica that is down is waited for. The log is cut only where nothing committed can be lost by it.
 */
export function judgeRepair(wanted: Wanted, witnesses: readonly Witness[], asker: Asker): RepairVerdict {
  const answers = witnesses.map(({ answer }) => answer);
  for (const answer of answers) if (answer.kind === 'sound') return { kind: 'copy', batches: answer.batches };
  const fromComplete = witnesses.flatMap(({ answer, standing }) => (standing === 'complete' ? answer : []));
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
  if (!wanted.isKnownCommitted && wasNeverAcknowledged(wanted, witnesses, asker)) return { kind: 'cut' };
  // No election waits for this replica, and the next leader will know whether the records were committed.
  if (!wanted.isKnownCommitted && asker.standing === 'out of sync' && fromComplete.length === 0)
    return { kind: 'wait' };
  const ends = answers.flatMap((answer) => (answer.kind === 'damaged' ? answer.untilOffset : []));
  return { kind: 'lose', untilOffset: Math.min(wanted.endOffset, ...ends) };
}

/** Of two damaged logs that cannot be mixed, the one from which more has expired is repaired first. */
function willBeFitToCopy(answer: CopyAnswer, { compacted }: Wanted): boolean {
  return answer.kind === 'unfit' && (answer.log === 'being checked' || answer.expiredOffset > compacted.expiredOffset);
}

/** For records that no replica has sound, after a crash. */
function wasNeverAcknowledged({ mayBeTorn }: Wanted, witnesses: readonly Witness[], asker: Asker): boolean {
  if (mayBeTorn && asker.syncsEachWrite) return true;
  if (asker.minIsr < 2) return false;
  if (mayBeTorn && witnesses.every(({ answer }) => answer.kind === 'absent')) return true;
  // A second member would have had them, so their absence proves it if no member can have lost anything.
  const members = witnesses.filter(({ standing }) => standing !== 'out of sync');
  const provesAbsence = ({ answer }: Witness): boolean =>
    answer.kind === 'absent' && !answer.mayBeShort && (asker.syncsEachWrite || !answer.mayHaveRebooted);
  return members.length > 0 && members.every(provesAbsence);
}
