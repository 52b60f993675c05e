import type { OffsetRange, SetAsideTotals } from '../../admin-api/contract.ts';
import { tidemark } from '../terminal/suggest.ts';
import { brokersNamed, bytes, counted, listed, offsetsNamed, partitionNamed, present } from '../terminal/text.ts';
import { type Facts, type Report, reportsOf } from './facts.ts';
import type { Finding } from './finding.ts';

const MAX_EXAMPLES = 10;

export function damageFaults(facts: Facts): Finding[] {
  return [...lostRecords(facts), ...reportsOf(facts).flatMap((report) => unrepairedDamage(facts, report))];
}

/** One finding for all brokers, since each replica of a partition may report the same loss. */
function lostRecords(facts: Facts): Finding[] {
  const reports = reportsOf(facts);
  const losses = new Map<string, { range: OffsetRange; brokers: number[] }>();
  for (const { id, setAside } of reports) {
    for (const range of setAside?.lost ?? []) {
      const key = rangeNamed(range);
      losses.set(key, { range, brokers: [...(losses.get(key)?.brokers ?? []), id] });
    }
  }
  if (losses.size === 0) return [];
  const partitions = new Set([...losses.values()].map(({ range }) => partitionNamed(range)));
  const hasMore =
    losses.size > MAX_EXAMPLES ||
    reports.some(({ setAside }) => setAside && setAside.totals.lost.files > setAside.lost.length);
  return [
    {
      code: 'RecordsLost',
      severity: 'warning',
      cause: `Records of ${listed([...partitions], 3)} are lost`,
      evidence: present(
        'They were damaged on disk, and no replica had a sound copy. Consumers pass over them, and other records keep their offsets.',
        ...[...losses]
          .slice(0, MAX_EXAMPLES)
          .map(([named, { brokers }]) => `${named}: the damaged bytes are kept on ${brokersNamed(brokers)}.`),
        hasMore && 'There are more.',
      ),
      remedies: [
        {
          advice:
            "Tell the topics' owners, who may have to send the records again. This lists every loss, with its file:",
          command: tidemark(facts.place, 'set-aside list --kind lost'),
        },
        { advice: 'Check the disks and the memory of those brokers.' },
        {
          advice: 'Copy what you want to salvage. Then remove the files, which ends this finding and the alert:',
          command: tidemark(facts.place, 'set-aside remove --kind lost'),
        },
      ],
    },
  ];
}

function unrepairedDamage({ unhealthy }: Facts, { id, damage }: Report): Finding[] {
  if (damage === undefined || damage.damagedRanges === 0) return [];
  const shown = damage.damaged.slice(0, MAX_EXAMPLES);
  const names = new Set(damage.damaged.map(partitionNamed));
  const absent = unhealthy
    .filter((partition) => names.has(partitionNamed(partition)))
    .flatMap(({ replicas, isr }) => replicas.filter((each) => each !== id && !isr.includes(each)));
  const awaited = absent.length > 0 ? brokersNamed([...new Set(absent)].sort((a, b) => a - b)) : undefined;
  return [
    {
      code: 'DamageUnrepaired',
      severity: 'warning',
      broker: id,
      cause: `Broker ${id} has ${counted(damage.damagedRanges, 'damaged range')} to repair`,
      evidence: present(
        ...shown.map((range) => `${rangeNamed(range)}: it waits for a sound copy from another replica.`),
        damage.damagedRanges > shown.length && `There are ${counted(damage.damagedRanges - shown.length, 'other')}.`,
      ),
      remedies: present(
        awaited && { advice: `Bring back ${awaited}, and keep the volumes: the only sound copy may be there.` },
        {
          advice: 'It repairs them by itself once a replica with a sound copy answers. Its log says what it waits for.',
        },
      ),
    },
  ];
}

export function damageNotes(facts: Facts): Finding[] {
  return reportsOf(facts).flatMap((report) => [
    ...repairedDamage(report),
    ...filesSetAside(facts, report),
    ...unreadVolume(facts, report),
  ]);
}

function repairedDamage({ id, damage }: Report): Finding[] {
  if (damage === undefined || damage.repairedRanges === 0) return [];
  return [
    {
      code: 'DamageRepaired',
      severity: 'note',
      broker: id,
      cause: `Broker ${id} has repaired ${counted(damage.repairedRanges, 'damaged range')} since it started`,
      evidence: [],
      remedies: [
        { advice: 'Those records are whole. Check its disk and its memory, and replace them if this recurs.' },
      ],
    },
  ];
}

function filesSetAside({ place }: Facts, { id, setAside }: Report): Finding[] {
  if (setAside === undefined || sumOf(setAside.totals).files === 0) return [];
  const { lost, damaged, log } = setAside.totals;
  const total = sumOf(setAside.totals);
  return [
    {
      code: 'FilesSetAside',
      severity: 'note',
      broker: id,
      cause: `Broker ${id} has set aside ${counted(total.files, 'file')}, with ${bytes(total.bytes)}`,
      evidence: present(
        lost.files > 0 &&
          `The bytes of lost records: ${counted(lost.files, '*.lost.damaged file')}, ${bytes(lost.bytes)}.`,
        damaged.files > 0 &&
          `Taken out of damaged logs: ${counted(damaged.files, '*.damaged file')}, ${bytes(damaged.bytes)}.`,
        log.files > 0 &&
          `Logs that belong to none of its partitions, such as aside+*: ${counted(log.files, 'folder')}, ${bytes(log.bytes)}.`,
      ),
      remedies: [
        { advice: 'See what they are:', command: tidemark(place, `set-aside list --broker ${id}`) },
        {
          advice: 'They may hold the only copy of some records. If you need none of them, free their space:',
          command: tidemark(place, `set-aside remove --broker ${id}`),
        },
      ],
    },
  ];
}

function unreadVolume({ place }: Facts, { id, isCountingSetAside }: Report): Finding[] {
  if (!isCountingSetAside) return [];
  return [
    {
      code: 'FilesSetAside',
      severity: 'note',
      broker: id,
      cause: `Broker ${id} is still counting what it has set aside`,
      evidence: ['Its volume is large or slow. Records that it has lost may be missing from these findings.'],
      remedies: [{ advice: 'Ask again:', command: tidemark(place, `set-aside list --broker ${id}`) }],
    },
  ];
}

function rangeNamed(range: OffsetRange): string {
  return `${partitionNamed(range)}, ${offsetsNamed(range)}`;
}

export function sumOf({ lost, damaged, log }: SetAsideTotals): { files: number; bytes: number } {
  return { files: lost.files + damaged.files + log.files, bytes: lost.bytes + damaged.bytes + log.bytes };
}
