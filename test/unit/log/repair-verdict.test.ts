import { expect, test } from 'vitest';
import type { CopyAnswer, WantedCopy } from '../../../broker/log/damage/copies.ts';
import { judgeRepair } from '../../../broker/replication/repair-verdict.ts';

const batches = Buffer.alloc(0);
const ANSWERS = {
  sound: { kind: 'sound', batches },
  damaged: { kind: 'damaged', untilOffset: 15 },
  deleted: { kind: 'deleted', untilOffset: 30 },
  absent: { kind: 'absent', mayBeShort: false },
  wiped: { kind: 'absent', mayBeShort: true },
  rebooted: { kind: 'absent', mayBeShort: false, mayHaveRebooted: true },
  hiding: { kind: 'absent', mayBeShort: false, mayHideEpoch: true },
  away: { kind: 'unknown' },
  old: { kind: 'unsupported' },
  unfit: { kind: 'unfit', batches, expiredOffset: 0, log: 'sound' },
  unfitAndUnchecked: { kind: 'unfit', batches, expiredOffset: 0, log: 'being checked' },
  unfitAndDamaged: { kind: 'unfit', batches, expiredOffset: 0, log: 'damaged' },
  furtherAndDamaged: { kind: 'unfit', batches, expiredOffset: 50, log: 'damaged' },
} satisfies Record<string, CopyAnswer>;
const WANTED = {
  offset: 10,
  endOffset: 20,
  epoch: 0,
  bytes: 1000,
  compacted: { cleanOffset: 25, expiredOffset: 25 },
  mayBeTorn: false,
};
type Names = (keyof typeof ANSWERS)[];

test.each<[string, 'committed' | 'in doubt', Names, Names]>([
  ['copy', 'committed', ['away'], ['sound']],
  ['copy', 'committed', ['old', 'sound'], []],
  ['wait', 'committed', ['damaged'], ['away']],
  ['wait', 'committed', ['damaged'], ['old']],
  ['lose', 'committed', ['damaged'], ['absent']],
  ['lose', 'committed', [], []],
  ['skip', 'committed', ['deleted'], []],
  ['cut', 'committed', ['old'], []],
  ['cut', 'committed', ['unfit'], ['away']],
  ['wait', 'committed', ['unfitAndUnchecked'], []],
  ['wait', 'committed', ['furtherAndDamaged'], []],
  ['copy', 'committed', ['unfitAndDamaged'], []],
  ['copy', 'committed', [], ['unfit']],
  ['cut', 'in doubt', ['absent'], ['away']],
  ['cut', 'in doubt', [], ['absent', 'absent']],
  ['lose', 'in doubt', [], ['absent', 'rebooted']],
  ['lose', 'in doubt', [], ['absent', 'wiped']],
  ['lose', 'in doubt', ['hiding'], []],
  ['lose', 'in doubt', [], ['absent', 'hiding']],
  ['lose', 'in doubt', [], ['damaged', 'absent']],
])(
  '%s, for records that are %s, if complete replicas say %j and remembered ones %j',
  (kind, completeness, complete, others) => {
    const wanted: WantedCopy = { ...WANTED, isKnownCommitted: completeness === 'committed' };
    const witnesses = [...complete, ...others].map((name, index) => ({
      answer: ANSWERS[name],
      completeness: index < complete.length ? ('complete' as const) : ('remembered' as const),
    }));
    expect(judgeRepair(wanted, witnesses, { completeness: 'remembered', minIsr: 2, syncsEachWrite: false }).kind).toBe(
      kind,
    );
  },
);

test.each([
  ['copy', 'remembered', false],
  ['lose', 'out of sync', false],
  ['copy', 'out of sync', true],
] as const)('%s, if a replica that is %s has batches that fit (proven: %s)', (kind, completeness, isProven) => {
  const wanted = { ...WANTED, isKnownCommitted: false, recognise: () => ({ batches, isProven }) };
  const answer = { ...ANSWERS.wiped, batches, earlierEpoch: 0 };
  const asker = { completeness: 'remembered', minIsr: 1, syncsEachWrite: false } as const;
  expect(judgeRepair(wanted, [{ answer, completeness }], asker).kind).toBe(kind);
});
