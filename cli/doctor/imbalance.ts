import { brokersNamed, bytes, counted, listed } from '../terminal/text.ts';
import { spaceRemedies } from './broker-faults.ts';
import { type Facts, reportsOf } from './facts.ts';
import { type Finding, present, tidemark } from './finding.ts';

/** How far over an even share a broker may lead, beside one partition for rounding. */
const TOLERATED_SHARE = 1.2;
const LOW_DISK_SHARE = 0.1;

export function leaderSkew({ brokers, topics, layout, place }: Facts): Finding[] {
  const leading = brokers.filter(({ demoted, leaving }) => !demoted && !leaving);
  const even = leading.reduce((sum, { leaders }) => sum + leaders, 0) / leading.length;
  const due = brokers.reduce((sum, { dueToLead }) => sum + dueToLead, 0);
  const isLopsided = leading.some(({ leaders }) => leaders > even * TOLERATED_SHARE + 1);
  const isIntended = layout?.balancing || topics.some(({ leaderZones }) => leaderZones.length > 0);
  if (due === 0 && (!isLopsided || isIntended)) return [];
  return [
    {
      code: 'LeaderSkew',
      severity: isLopsided ? 'warning' : 'note',
      cause: isLopsided ? 'Leaders are skewed' : 'Some partitions are not led by their preferred replica',
      evidence: [
        `Partitions led: ${listed(
          leading.map(({ id, leaders }) => `${leaders} by broker ${id}`),
          10,
        )}.`,
        due > 0
          ? `The preferred replica is in sync but does not lead on ${counted(due, 'partition')}, as happens after a restart.`
          : 'The preferred replicas lead, so the assignment itself is uneven.',
      ],
      remedies: [
        due > 0
          ? { advice: 'Give the leadership back:', command: tidemark(place, 'leaders elect') }
          : { advice: 'Spread replicas and leaders:', command: tidemark(place, 'rebalance') },
      ],
    },
  ];
}

/** What is worth knowing, and no fault. */
export function notes(facts: Facts): Finding[] {
  const { place, layout, moves } = facts;
  const demoted = layout?.demoted ?? [];
  const moving = moves?.reassignments.length ?? 0;
  const rate = moves?.throttleBytesPerSecond ?? null;
  const note = { severity: 'note', evidence: [] } as const;
  return present<Finding>(
    ...reportsOf(facts).map(
      ({ id, disk }): Finding | false =>
        !disk.full &&
        (disk.freeBytes ?? 0) < (disk.sizeBytes ?? 0) * LOW_DISK_SHARE && {
          ...note,
          code: 'DiskFilling',
          broker: id,
          cause: `The disk of broker ${id} has only ${bytes(disk.freeBytes)} of ${bytes(disk.sizeBytes)} free`,
          remedies: spaceRemedies(place, disk),
        },
    ),
    demoted.length > 0 && {
      ...note,
      code: 'BrokerDemoted',
      cause: `Leadership is kept from ${brokersNamed(demoted)}`,
      remedies: [{ advice: 'End the demotion:', command: tidemark(place, `brokers promote ${demoted.join(' ')}`) }],
    },
    moving > 0 && {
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
