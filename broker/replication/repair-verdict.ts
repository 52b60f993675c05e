import type { CopyAnswer, RepairVerdict, Wanted } from '../log/damage/copies.ts';
import { BATCH_HEADER_BYTES, batchBytesOf } from '../protocol/records/batch-header.ts';
import { hidesExpired } from '../protocol/records/filler.ts';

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
  const copies = witnesses.flatMap(({ answer, isComplete }) =>
    answer.kind === 'sound' ? { ...answer, isComplete } : [],
  );
  const fitting = copies.find((copy) => agreesOnExpiry(wanted, copy));
  if (fitting !== undefined) return { kind: 'copy', batches: fitting.batches };

  const answers = witnesses.map(({ answer }) => answer);
  const isDisowned = witnesses.some(({ answer, isComplete }) => isComplete && answer.kind === 'absent');
  if (isDisowned && !wanted.isKnownCommitted) return { kind: 'cut' };
  if (answers.some(({ kind }) => kind === 'unknown')) return { kind: 'wait' };
  // The logs are compacted too differently to be mixed. Failing a whole log to copy, records go before tombstones.
  if (copies.some(({ isComplete }) => isComplete)) return { kind: 'cut' };
  if (copies[0] !== undefined) return { kind: 'copy', batches: copies[0].batches };
  for (const answer of answers) if (answer.kind === 'deleted') return { kind: 'skip', untilOffset: answer.untilOffset };
  if (!wanted.isKnownCommitted && wasNeverAcknowledged(wanted, answers, durability)) return { kind: 'cut' };
  const ends = answers.flatMap((answer) => (answer.kind === 'damaged' ? answer.untilOffset : []));
  return { kind: 'lose', untilOffset: Math.min(wanted.endOffset, ...ends) };
}

/** Neither log may bring back a record whose tombstone or marker the other has let expire. */
function agreesOnExpiry(wanted: Wanted, copy: Extract<CopyAnswer, { kind: 'sound' }>): boolean {
  const [own, other] = [wanted.compacted, copy.compacted];
  if (own.expiredOffset > wanted.offset && other.cleanOffset < own.expiredOffset) return false;
  if (own.cleanOffset >= Math.min(wanted.endOffset, other.expiredOffset)) return true;
  const { batches } = copy;
  for (
    let at = 0;
    at + BATCH_HEADER_BYTES <= batches.length;
    at += Math.max(BATCH_HEADER_BYTES, batchBytesOf(batches, at))
  ) {
    if (hidesExpired(batches, at)) return false;
  }
  return true;
}

/** For records that no replica has sound, after a crash. */
function wasNeverAcknowledged({ mayBeTorn }: Wanted, answers: readonly CopyAnswer[], durability: Durability): boolean {
  if (mayBeTorn && durability.syncsEachWrite) return true;
  if (durability.minIsr < 2 || answers.some(({ kind }) => kind !== 'absent')) return false;
  // A second replica would have had them. Empty ones may have lost their disks, and prove nothing against rot.
  return mayBeTorn || answers.some((answer) => answer.kind === 'absent' && !answer.isEmpty);
}
