import { least } from '../decisions/least.ts';
import { type Holder, type Row, type Sketch, topicTally } from './sketch.ts';

const MAX_SWEEPS = 20;

/** Reorders replicas, which copies nothing, until brokers lead alike: first within each topic, then over all. */
export function evenLeaders(sketch: Sketch): void {
  const fairCount = Math.floor(sketch.rows.length / sketch.staying.length);
  for (let sweep = 0, changed = true; changed && sweep < MAX_SWEEPS; sweep++) {
    changed = false;
    for (const row of sketch.rows) {
      const [leader] = row.holders;
      const eligible = row.holders.filter(({ zone, isLeaving }) => !isLeaving && zone === (row.zone ?? zone));
      const rival = least(eligible, (holder) => [topicTally(holder, row).leaders, holder.leaders]);
      if (leader === undefined || rival === undefined || !shouldYield(row, leader, rival, fairCount)) continue;
      sketch.makeLeader(row, rival);
      changed = true;
    }
  }
}

function shouldYield(row: Row, leader: Holder, rival: Holder, fairCount: number): boolean {
  const topicGap = topicTally(leader, row).leaders - topicTally(rival, row).leaders;
  const gap = leader.leaders - rival.leaders;
  // A gap of one only passes the shortage on, but to a broker that may share a partition with one that leads too many.
  return topicGap >= 2 || (topicGap === 1 && gap >= (rival.leaders < fairCount ? 1 : 2));
}
