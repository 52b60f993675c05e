import type { Delays, HealthReport } from '../../controller-api/health-report.ts';
import { floorFor } from './floors.ts';
import {
  type Hearing,
  MIN_WITNESSES,
  type Observation,
  often,
  othersOf,
  type Sickness,
  TIMES_THE_OTHERS,
  typical,
} from './hearing.ts';

/** Only its two ends see a bad link, so they must see more. */
const LINK_FLOOR_MS = 100;
/** TCP sends a lost packet again after 200 ms at the earliest. */
const RESENDING_MS = 180;

/** How long it keeps waiting for most of the others, if they do not for each other and its loop is not the cause. */
export function ownLinksMs(seen: Observation, hearing: Hearing, id: number, own: HealthReport): number {
  if (own.waits === undefined) return 0;
  const others = othersOf(seen, id).map(([other]) => other);
  const waitsMs = others.map((other) => hearing.ongoingMs(own.waits?.[other])).sort((a, b) => a - b);
  const ms = waitsMs[(waitsMs.length - 1) >> 1] ?? 0;
  if (ms === 0 || others.length < MIN_WITNESSES) return 0;
  const usualMs = Math.max(hearing.repeatedMs(own.loop), typical(others.map((other) => hearing.usualMs(other))));
  return ms >= TIMES_THE_OTHERS * usualMs ? ms : 0;
}

/**
 * A broker that leads all the traffic loses many packets on a lossy link, while the others' idle links to it lose few.
 * So it is enough that one of them has seen such a delay recur at all.
 */
export function slowLinksOfLeader(
  seen: Observation,
  hearing: Hearing,
  id: number,
  linksMs: number,
): Sickness | undefined {
  const longestMs = (delays: Delays | undefined): number => Math.max(0, ...(delays?.repeatedMs ?? []));
  const agreeing = othersOf(seen, id).filter(([, { waits = {}, loop }]) => {
    const { [id]: suspect, ...rest } = waits;
    const usualMs = Math.max(longestMs(loop), ...Object.values(rest).map(longestMs));
    return longestMs(suspect) >= Math.max(hearing.pattern.floorMs, TIMES_THE_OTHERS * usualMs);
  });
  if ((agreeing.length === 0 && !seen.onProbation.has(id)) || isLossWidespread(seen, [id], linksMs)) return undefined;
  const evidence = `It waited ${linksMs}ms or more for most other brokers ${often(hearing.pattern)}, while they answered each other promptly.`;
  return { brokerId: id, reason: 'slow_link', evidence, witnesses: agreeing.length + 1 };
}

/** Two brokers that wait only for each other. Either one's probation spares the clients that link. */
export function badLinks(seen: Observation, hearings: readonly Hearing[]): Sickness[] {
  const ids = [...seen.reports.keys()].filter((id) => !seen.onProbation.has(id)).sort((a, b) => a - b);
  const suspects = ids.filter((id) => seen.reports.get(id)?.waits !== undefined);
  if (ids.length <= MIN_WITNESSES) return [];
  return hearings.flatMap((hearing) => {
    const floorsMs = new Map(suspects.map((id) => [id, Math.max(LINK_FLOOR_MS, floorFor(seen, hearing.pattern, id))]));
    const waitedMs = (witness: number, id: number): number =>
      hearing.accusedMs(witness, id, floorsMs.get(id) as number);
    return suspects.flatMap((low, index) =>
      suspects.slice(index + 1).flatMap((high): Sickness[] => {
        const ms = Math.min(waitedMs(low, high), waitedMs(high, low));
        if (ms <= 2 * Math.max(pauseMs(seen, low), pauseMs(seen, high))) return [];
        if (isLossWidespread(seen, [low, high], ms, 'between them')) return [];
        const [brokerId, other] = worseEnd(seen, low, high) === low ? [low, high] : [high, low];
        const evidence = `It and broker ${other} waited ${ms}ms or more for each other ${often(hearing.pattern)}, and for no other broker. The fault may lie with either.`;
        return [{ brokerId, reason: 'slow_link', evidence, witnesses: MIN_WITNESSES }];
      }),
    );
  });
}

/**
 * Whether packets also get lost on links that the suspects have no part in, or on all but the one between them. Losses
 * come by chance, and more often on busy links, so counting them would always find somebody to blame.
 */
export function isLossWidespread(
  seen: Observation,
  suspects: readonly number[],
  suspectMs: number,
  only?: 'between them',
): boolean {
  const ids = [...seen.reports.keys()].filter((id) => !seen.onProbation.has(id) && (only || !suspects.includes(id)));
  const lossy = ids.flatMap((from) =>
    Object.entries(seen.reports.get(from)?.waits ?? {}).flatMap(([key, { longestMs }]) => {
      const ends = [from, Number(key)];
      const isLoss =
        longestMs >= Math.max(RESENDING_MS, suspectMs / TIMES_THE_OTHERS, ...ends.map((id) => 2 * pauseMs(seen, id)));
      return isLoss && ids.includes(Number(key)) && !ends.every((id) => suspects.includes(id)) ? [ends] : [];
    }),
  );
  // In a larger cluster, a second broker may be sick as well.
  const ofAnother = ids.length < 4 ? 0 : Math.max(...ids.map((id) => lossy.filter((ends) => ends.includes(id)).length));
  return lossy.length - ofAnother > (ids.length * (ids.length - 1)) / 8;
}

/** The one whose links to the rest are clearly worse. Otherwise not the controller, which would have to move. */
function worseEnd(seen: Observation, low: number, high: number): number {
  const sumMs = (delays: Delays | undefined): number => (delays?.repeatedMs ?? []).reduce((sum, ms) => sum + ms, 0);
  const troubleMs = (id: number): number =>
    [...seen.reports]
      .filter(([other]) => other !== low && other !== high)
      .reduce((sum, [other, { waits }]) => sum + sumMs(waits?.[id]) + sumMs(seen.reports.get(id)?.waits?.[other]), 0);
  const differenceMs = troubleMs(high) - troubleMs(low);
  if (Math.abs(differenceMs) >= LINK_FLOOR_MS) return differenceMs > 0 ? high : low;
  return high === seen.controllerId ? low : high;
}

/** A pause at either end delays a round trip just as a lost packet does. */
function pauseMs({ reports }: Observation, id: number): number {
  return reports.get(id)?.loop?.longestMs ?? 0;
}
