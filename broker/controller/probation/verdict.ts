// Which brokers are sick, by what all of them report.
//
// A delay counts only if it recurs, passes its pattern's floor, and is several times what the same witness sees of the
// other brokers and of its own loop. So a slow witness, which sees everyone as slow, accuses nobody, and if all are slow,
// nobody is. A verdict takes two witnesses, of which the broker itself may be one. Only a disk that hangs needs no second.
// A wrong verdict loses nothing: probation changes the ISRs only by the usual rules.
import { type Delays, FREEZES, LOSSES_WITHIN_MS, PATTERNS } from '../../controller-api/health-report.ts';
import { hungDisk, slowAppends, slowSyncs, stillSlowDisk } from './disk-verdicts.ts';
import { floorFor, isProbeSlow } from './floors.ts';
import {
  about,
  Hearing,
  MIN_WITNESSES,
  named,
  type Observation,
  often,
  othersOf,
  type Sickness,
  TIMES_THE_OTHERS,
  typical,
} from './hearing.ts';
import { badLinks, isLossWidespread, ownLinksMs, slowLinksOfLeader } from './link-verdicts.ts';

const TIMES_THE_OTHERS_PAUSES = 1.5;
const MIN_LOSSES = 3;
const RECENT_LOSS_MS = 5000;

/** The best attested comes first. For a broker that is on probation, it means that it has not recovered. */
export function findSick(seen: Observation): Sickness[] {
  const hearings = PATTERNS.map((_, index) => new Hearing(seen, index));
  const suspects = suspectsIn(seen);
  if (suspects.size === 0) return [];
  const sick = seen.brokers.filter((id) => suspects.has(id)).flatMap((id) => sicknessOf(seen, hearings, id) ?? []);
  if (sick.every(({ brokerId }) => seen.onProbation.has(brokerId))) sick.push(...badLinks(seen, hearings).slice(0, 1));
  return sick.sort((a, b) => b.witnesses - a.witnesses);
}

/** Nearly always there are none, and then judging costs next to nothing. */
function suspectsIn({ reports, onProbation }: Observation): Set<number> {
  const isLong = (delays: Delays | undefined): boolean =>
    PATTERNS.some(({ floorMs }, index) => (delays?.ongoingMs[index] ?? 0) >= floorMs);
  const suspects = new Set(onProbation.keys());
  for (const [witness, { waits = {}, losses = {}, syncs, probe, hungMs }] of reports) {
    if (isLong(syncs) || probe !== undefined || hungMs !== undefined) suspects.add(witness);
    for (const [id, delays] of Object.entries(waits)) if (isLong(delays)) suspects.add(Number(id)).add(witness);
    for (const [id, { count }] of Object.entries(losses)) if (count >= MIN_LOSSES) suspects.add(Number(id));
  }
  return suspects;
}

function sicknessOf(seen: Observation, hearings: readonly Hearing[], id: number): Sickness | undefined {
  // One other broker cannot show which of the two is the odd one.
  if (!seen.onProbation.has(id) && othersOf(seen, id).length < MIN_WITNESSES) return undefined;
  for (const hearing of hearings) {
    const sickness = slowAnswers(seen, hearing, id) ?? slowSyncs(seen, hearing, id);
    if (sickness !== undefined) return sickness;
  }
  return frequentLosses(seen, id) ?? slowAppends(seen, id) ?? hungDisk(seen, id) ?? stillSlowDisk(seen, id);
}

/** Others wait for it on their replication links. Its own report says why. */
function slowAnswers(seen: Observation, hearing: Hearing, id: number): Sickness | undefined {
  const own = seen.reports.get(id);
  const others = othersOf(seen, id);
  const usualLoopMs = typical(others.map(([, { loop }]) => hearing.repeatedMs(loop)));
  // Where every broker pauses now and then, one of them will by chance do so a little more often.
  const pauseMs = hearing.isOfRareDelays ? typical(others.map(([, { loop }]) => loop?.longestMs ?? 0)) : 0;
  const floorMs = Math.max(
    floorFor(seen, hearing.pattern, id),
    TIMES_THE_OTHERS * usualLoopMs,
    TIMES_THE_OTHERS_PAUSES * pauseMs,
  );
  const accusers = others.map(([witness]) => witness).filter((witness) => hearing.accusedMs(witness, id, floorMs) > 0);
  const linksMs = own === undefined ? 0 : ownLinksMs(seen, hearing, id, own);
  const admits = hearing.ongoingMs(own?.loop) >= floorMs || linksMs >= floorMs;
  const witnesses = accusers.length + Number(admits);
  if (accusers.length === 0) return linksMs >= floorMs ? slowLinksOfLeader(seen, hearing, id, linksMs) : undefined;
  if (witnesses < MIN_WITNESSES && !seen.onProbation.has(id)) return undefined;

  const waitedMs = Math.min(...accusers.map((witness) => hearing.accusedMs(witness, id, floorMs)));
  const usualMs = Math.max(...accusers.map((witness) => hearing.usualWaitMs(witness)));
  const waited = `${named(accusers)} waited ${waitedMs}ms or more for it ${often(hearing.pattern)}, and ${about(usualMs)} for others.`;
  const found = (reason: Sickness['reason'], cause: string): Sickness => {
    return { brokerId: id, reason, evidence: `${waited} ${cause}`, witnesses };
  };
  const appendMs = hearing.repeatedMs(own?.appends);
  if (isProbeSlow(seen, id, 'writeMs') || appendMs >= waitedMs / 2) {
    return found('slow_disk', `A write to its disk took ${Math.max(appendMs, own?.probe?.writeMs ?? 0)}ms.`);
  }
  if (hearing.pattern === FREEZES) return found('flapping', 'It freezes or is cut off again and again.');
  // Its own report of a stall comes only once it wakes, and heartbeats catch only a part of a short one.
  const lateMs = hearing.nearlyRepeatedMs(own?.loop);
  const usuallyLateMs = typical(others.map(([, { loop }]) => hearing.nearlyRepeatedMs(loop)));
  if (lateMs >= Math.max(waitedMs / 2, 2 * usuallyLateMs) || hearing.repeatedMs(own?.loop) >= waitedMs / 2)
    return found('slow_loop', `Its own loop ran ${lateMs}ms late.`);
  // Lost packets can also silence a broker, or get it fenced.
  if (isLossWidespread(seen, [id], waitedMs)) return undefined;
  return own === undefined ? found('flapping', 'It is silent now.') : found('slow_link', 'Its own loop ran on time.');
}

/** Every broker reads these from the metadata, so they differ only in how long they have been there to see. */
function frequentLosses(seen: Observation, id: number): Sickness | undefined {
  const reports = othersOf(seen, id).map(([, report]) => report);
  const countOf = (broker: number): number => Math.max(0, ...reports.map(({ losses }) => losses?.[broker]?.count ?? 0));
  const witnesses = reports.filter(({ losses }) => (losses?.[id]?.lastAgoMs ?? Infinity) < RECENT_LOSS_MS).length;
  if (witnesses < MIN_WITNESSES) return undefined;
  const count = countOf(id);
  const usual = typical(seen.brokers.filter((other) => other !== id && !seen.onProbation.has(other)).map(countOf));
  if (count < MIN_LOSSES || count < TIMES_THE_OTHERS * usual || isLossWidespread(seen, [id], 0)) return undefined;
  const evidence = `It crashed or timed out ${count} times in ${LOSSES_WITHIN_MS / 1000}s.`;
  return { brokerId: id, reason: 'flapping', evidence, witnesses, isCrashLoop: true };
}
