import { least } from '../decisions/least.ts';
import type { Separation } from './separate.ts';
import { crowding, type Holder, inZone, type Row, type Sketch, topicTally } from './sketch.ts';

/**
 * Gives a partition what it must have, as far as there are brokers: its factor, no leaving broker, its leader's zone,
 * and replicas that are apart.
 */
export function repair(sketch: Sketch, row: Row, separation: Separation): void {
  while (row.holders.length > row.factor) {
    const spare = mostSpare(sketch, row);
    sketch.assign(
      row,
      row.holders.filter((holder) => holder !== spare),
    );
  }
  for (const leaving of row.holders.filter(({ isLeaving }) => isLeaving)) {
    const heir = bestNewcomer(sketch, row, sketch.staying, leaving);
    if (heir !== undefined) sketch.replace(row, leaving, heir);
  }
  // Growing in steps would put the first new replicas wherever brokers happen to be ready.
  while (row.holders.length < row.factor && row.factor <= sketch.staying.length) {
    const newcomer = bestNewcomer(sketch, row, sketch.staying);
    if (newcomer === undefined) break;
    sketch.assign(row, [...row.holders, newcomer]);
  }
  if (row.zone !== undefined && row.holders[0]?.zone !== row.zone) pin(sketch, row, row.zone);
  separate(sketch, row, separation);
}

function separate(sketch: Sketch, row: Row, separation: Separation): void {
  for (;;) {
    const swaps = separation.swapsFor(row.holders.map(({ id }) => id));
    const donor = least(
      row.holders.filter(({ id }) => swaps.some(({ from }) => from === id)),
      (holder) => [
        ...crowding(row, holder).map((part) => -part),
        Number(row.state.isr.includes(holder.id)),
        ...loadOf(sketch, row, holder).map((part) => -part),
      ],
    );
    if (donor === undefined) return;
    const choice = sketch.staying.filter(({ id }) => swaps.some(({ from, to }) => from === donor.id && to === id));
    const receiver = bestNewcomer(sketch, row, choice, donor);
    if (receiver === undefined) return;
    sketch.replace(row, donor, receiver);
  }
}

function pin(sketch: Sketch, row: Row, zone: string): void {
  const isInZone = (holder: Holder): boolean => holder.zone === zone;
  if (!row.holders.some(isInZone)) {
    const spare = mostSpare(sketch, row);
    const newcomer = bestNewcomer(sketch, row, sketch.staying.filter(isInZone), spare);
    if (spare !== undefined && newcomer !== undefined) sketch.replace(row, spare, newcomer);
  }
  const leader = least(row.holders.filter(isInZone), (holder) => [topicTally(holder, row).leaders, holder.leaders]);
  if (leader !== undefined) sketch.makeLeader(row, leader);
}

/** A reassignment that lowers the factor waits for all that stay to be in sync, so one that is not goes early. */
function mostSpare(sketch: Sketch, row: Row): Holder | undefined {
  return least(row.holders, (holder) => [
    Number(!holder.isLeaving),
    Number(row.state.isr.includes(holder.id)),
    ...crowding(row, holder).map((part) => -part),
    Number(holder === row.holders[0]),
    ...loadOf(sketch, row, holder).map((part) => -part),
  ]);
}

/** Nodes and zones stay apart even if that means waiting for a broker that is down. */
function bestNewcomer(sketch: Sketch, row: Row, choice: readonly Holder[], replaced?: Holder): Holder | undefined {
  const lacksZone = row.zone !== undefined && inZone(row, row.zone, replaced) === 0;
  return least(
    choice.filter((holder) => !row.holders.includes(holder)),
    (holder) => [
      ...crowding(row, holder, replaced),
      Number(lacksZone && holder.zone !== row.zone),
      Number(!row.state.isr.includes(holder.id)),
      Number(!holder.isActive),
      Number(holder.isDemoted),
      ...loadOf(sketch, row, holder),
    ],
  );
}

function loadOf(sketch: Sketch, row: Row, holder: Holder): number[] {
  return [sketch.isHeavy(row) ? holder.bytes : 0, topicTally(holder, row).replicas, holder.replicas];
}
