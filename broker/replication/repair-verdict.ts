/*
 * Why a repair neither changes a committed record nor gives up one that still exists.
 *
 * A damaged range lies between sound batches, so its offsets are known. The asker names them with a leader epoch that
 * its log has there or later. Another replica answers with batches only as far as its log has that epoch too, and up to
 * there two logs agree (see follow.ts). The asker checks the copy's CRCs, offsets and epochs before it writes it.
 * Meanwhile nothing is served from the range, so no follower or consumer gets past it.
 *
 * After a crash the epochs within damage may be unknown, on either side. A replica that lacks the epoch therefore sends
 * what it has at those offsets, and says if its own damage may hide the epoch, in which case its answer proves nothing.
 * The asker takes those batches if what is left of its own proves them the same. If nothing is left, it takes them
 * only instead of giving the offsets up, and only from a replica that has held all that is committed: its record at an
 * offset is the committed one, or else none is committed there.
 *
 * Offsets are given up only when every other replica has answered that it has no copy. One that is silent is waited
 * for, unless it has been ordered off the partition. Empty batches then take those offsets, so no other offset moves.
 * The log is cut before the damage in two cases only: the records cannot have been acknowledged, or a replica that
 * holds all that is committed will supply them. The log is then taken offline first, so that the controller no longer
 * counts on it, and what is cut off is kept in files.
 *
 * A copy from a log that was compacted differently could bring back a deleted key. Its holder calls it `unfit`, and it
 * is taken only if the records would be lost otherwise.
 */

import type { Absence, CopyAnswer, Recognised, RepairVerdict, WantedCopy } from '../log/damage/copies.ts';
import { leaderEpochOf } from '../protocol/records/batch-header.ts';

/**
 * - `complete`: it is in the ISR or eligible to lead, so it holds all that is committed.
 * - `remembered`: it did, and may have lost some since.
 */
export type Completeness = 'complete' | 'remembered' | 'out of sync';

/** Another replica of the partition, and what it has said of the damaged offsets. */
export interface Witness {
  readonly completeness: Completeness;
  readonly answer: CopyAnswer;
}

/** The replica that is damaged. */
export interface Asker {
  readonly completeness: Completeness;
  readonly minIsr: number;
  /** No write is acknowledged before it is synced. */
  readonly syncsEachWrite: boolean;
}

/**
 * Decides what takes the place of damaged records. They are given up only when every other replica has said that it
 * lacks them, so a replica that is down is waited for. The log is cut only where nothing committed can be lost by it.
 */
export function judgeRepair(wanted: WantedCopy, witnesses: readonly Witness[], asker: Asker): RepairVerdict {
  const answers = witnesses.map(({ answer }) => answer);
  for (const answer of answers) if (answer.kind === 'sound') return { kind: 'copy', batches: answer.batches };
  const recognised = recognisedAmong(witnesses, wanted);
  for (const { isProven, batches } of recognised) if (isProven) return { kind: 'copy', batches };
  const fromComplete = witnesses.flatMap(({ answer, completeness }) => (completeness === 'complete' ? answer : []));
  if (!wanted.isKnownCommitted && fromComplete.some(lacksEpoch)) return { kind: 'cut' };
  if (fromComplete.some((answer) => answer.kind === 'unfit' && answer.log === 'sound')) return { kind: 'cut' };
  if (answers.some(({ kind }) => kind === 'unknown')) return { kind: 'wait' };
  // In mid-upgrade. A broker that waited here would stay out of sync, and so keep the others from being upgraded.
  if (fromComplete.some(({ kind }) => kind === 'unsupported')) return { kind: 'cut' };
  if (answers.some(({ kind }) => kind === 'unsupported')) return { kind: 'wait' };
  if (fromComplete.some((answer) => willBeFitToCopy(answer, wanted))) return { kind: 'wait' };
  // No whole log can be copied instead. Saving these records matters more than that a deleted key may return.
  for (const answer of answers) if (answer.kind === 'unfit') return { kind: 'copy', batches: answer.batches };
  for (const answer of answers) if (answer.kind === 'deleted') return { kind: 'skip', untilOffset: answer.untilOffset };
  if (!wanted.isKnownCommitted && wasNeverAcknowledged(wanted, witnesses, asker)) return { kind: 'cut' };
  // No election waits for this replica, and the next leader will know whether the records were committed.
  if (!wanted.isKnownCommitted && asker.completeness === 'out of sync' && fromComplete.length === 0)
    return { kind: 'wait' };
  for (const { completeness, batches } of recognised)
    if (completeness !== 'out of sync') return { kind: 'copy', batches };
  const ends = answers.flatMap((answer) => (answer.kind === 'damaged' ? answer.untilOffset : []));
  return { kind: 'lose', untilOffset: Math.min(wanted.endOffset, ...ends) };
}

/** The latest epoch comes first, since its leader has overruled the others. */
function recognisedAmong(
  witnesses: readonly Witness[],
  wanted: WantedCopy,
): (Recognised & { completeness: Completeness })[] {
  const found = witnesses.flatMap(({ answer, completeness }) => {
    if (answer.kind !== 'absent' || answer.batches === undefined || answer.earlierEpoch === undefined) return [];
    const recognised = wanted.recognise?.({ batches: answer.batches, earlierEpoch: answer.earlierEpoch });
    return recognised === undefined ? [] : { ...recognised, completeness };
  });
  return found.sort((a, b) => leaderEpochOf(b.batches) - leaderEpochOf(a.batches));
}

function lacksEpoch(answer: CopyAnswer): answer is Absence {
  return answer.kind === 'absent' && !answer.mayHideEpoch;
}

/** Of two damaged logs that cannot be mixed, the one from which more has expired is repaired first. */
function willBeFitToCopy(answer: CopyAnswer, { compacted }: WantedCopy): boolean {
  return answer.kind === 'unfit' && (answer.log === 'being checked' || answer.expiredOffset > compacted.expiredOffset);
}

/** For records that no replica has sound, after a crash. */
function wasNeverAcknowledged({ mayBeTorn }: WantedCopy, witnesses: readonly Witness[], asker: Asker): boolean {
  if (mayBeTorn && asker.syncsEachWrite) return true;
  if (asker.minIsr < 2) return false;
  if (mayBeTorn && witnesses.every(({ answer }) => lacksEpoch(answer))) return true;
  // With min ISR 2, acknowledged records were on another member too. None has them, and none can have lost them.
  const members = witnesses.filter(({ completeness }) => completeness !== 'out of sync');
  const provesAbsence = ({ answer }: Witness): boolean =>
    lacksEpoch(answer) && !answer.mayBeShort && (asker.syncsEachWrite || !answer.mayHaveRebooted);
  return members.length > 0 && members.every(provesAbsence);
}
