import type { FormatInfo } from '../../admin-api/contract.ts';
import { patch, tidemark } from '../terminal/suggest.ts';
import { brokersNamed, bytes, counted, present } from '../terminal/text.ts';
import { type Facts, type Report, reportsOf } from './facts.ts';
import type { Finding } from './finding.ts';
import { healingMoves, shedding } from './healing.ts';
import { drainNotes } from './pools.ts';
import { spaceRemedies } from './remedies.ts';

const LOW_DISK_SHARE = 0.1;

/** What is worth knowing, and no fault. */
export function notes(facts: Facts): Finding[] {
  const { place, layout, moves, format } = facts;
  const demoted = layout?.demoted ?? [];
  const moving = moves?.reassignments.length ?? 0;
  const rate = moves?.throttleBytesPerSecond ?? null;
  const note = { severity: 'note', evidence: [] } as const;
  return present<Finding>(
    ...reportsOf(facts).map((report) => fillingDisk(facts, report)),
    demoted.length > 0 && {
      ...note,
      code: 'BrokerDemoted',
      cause: `Leadership is kept from ${brokersNamed(demoted)}`,
      remedies: [{ advice: 'End the demotion:', command: tidemark(place, `brokers promote ${demoted.join(' ')}`) }],
    },
    ...drainNotes(facts),
    format !== undefined && upgradableFormat(facts, format),
    moving > healingMoves(facts.brokers) && {
      ...note,
      code: 'Reassigning',
      cause: `Replicas of ${counted(moving, 'partition')} are being moved`,
      remedies: [{ advice: 'Follow them:', command: tidemark(place, 'reassign --status') }],
    },
    moving === 0 &&
      rate !== null && {
        ...note,
        code: 'ThrottleLeft',
        cause: `Nothing is being moved, but a throttle of ${bytes(rate)}/s is still set`,
        remedies: [{ advice: 'Lift it:', command: tidemark(place, 'reassign --lift-throttle') }],
      },
  );
}

function fillingDisk(facts: Facts, { id, disk }: Report): Finding | false {
  const broker = facts.brokers.find((each) => each.id === id);
  const isLow = (disk.freeBytes ?? 0) < (disk.sizeBytes ?? 0) * LOW_DISK_SHARE;
  if (disk.full || !(isLow || broker?.filling)) return false;
  const { evidence, remedies } = shedding(facts, broker);
  return {
    code: 'DiskFilling',
    severity: 'note',
    broker: id,
    cause: `The disk of broker ${id} has only ${bytes(disk.freeBytes)} of ${bytes(disk.sizeBytes)} free`,
    evidence,
    remedies: [...spaceRemedies(facts, id, disk), ...remedies],
  };
}

function upgradableFormat(facts: Facts, { format, newestFormat, obstacle }: FormatInfo): Finding | false {
  if (format === newestFormat || obstacle !== undefined) return false;
  const { place } = facts;
  // An upgrade that was lost with the metadata has left its mark on them.
  const ahead = reportsOf(facts).flatMap(({ id, volumeFormat = format }) => (volumeFormat > format ? id : []));
  const rollback =
    ahead.length === 0
      ? 'It can still be rolled back to the earlier release.'
      : `An earlier upgrade has marked the volumes of ${brokersNamed(ahead)}, so it cannot be rolled back.`;
  const command =
    place.kind === 'kubernetes'
      ? patch(place, `tmc/${place.cluster}`, { format: newestFormat })
      : tidemark(place, 'format upgrade');
  return {
    code: 'FormatUpgradable',
    severity: 'note',
    cause: `The cluster writes format ${format}, and every broker reads ${newestFormat}`,
    evidence: [rollback],
    remedies: [{ advice: 'Once you will not roll back, upgrade it:', command }],
  };
}
