import { PATTERNS } from '../../controller-api/health-report.ts';
import { doesMost, EXCUSED_MS, floorFor, isProbeSlow } from './floors.ts';
import {
  about,
  Hearing,
  MIN_WITNESSES,
  type Observation,
  often,
  othersOf,
  type Sickness,
  TIMES_THE_OTHERS,
  typical,
} from './hearing.ts';

const APPEND_FLOOR_MS = 15;
/** Linux gives a device as long to answer. */
const HUNG_MS = 30_000;

/** Nobody else can see a leader's syncs. The second witness is the probe, which does not queue behind the logs' work. */
export function slowSyncs(seen: Observation, hearing: Hearing, id: number): Sickness | undefined {
  const own = seen.reports.get(id);
  const ms = hearing.ongoingMs(own?.syncs);
  if (ms < hearing.pattern.floorMs || ms < floorFor(seen, hearing.pattern, id)) return undefined;
  // Its syncs then wait for each other, and the probe with them.
  if (doesMost(seen, id, 'syncs')) return undefined;
  const others = othersOf(seen, id).filter(([, { syncs }]) => syncs !== undefined);
  const usualMs = typical(others.map(([, { syncs }]) => hearing.repeatedMs(syncs)));
  // A late loop hears late of its syncs.
  const standsOut = ms >= TIMES_THE_OTHERS * usualMs && ms >= 2 * hearing.repeatedMs(own?.loop);
  if (others.length === 0 || !standsOut || !isProbeSlow(seen, id, 'syncMs')) return undefined;
  const evidence = `Writes waited ${ms}ms or more for its disk to sync ${often(hearing.pattern)}, and ${about(usualMs)} on other brokers.`;
  return { brokerId: id, reason: 'slow_disk', evidence, witnesses: MIN_WITNESSES };
}

/** An append holds up the whole loop, and a write waits for several. So far less than a round trip's floor is too much. */
export function slowAppends(seen: Observation, id: number): Sickness | undefined {
  const hearing = new Hearing(seen, PATTERNS.length - 1);
  const ms = hearing.ongoingMs(seen.reports.get(id)?.appends);
  if (ms < APPEND_FLOOR_MS || !isProbeSlow(seen, id, 'writeMs')) return undefined;
  if (ms < EXCUSED_MS && doesMost(seen, id, 'appendedBytes')) return undefined;
  const usualMs = typical(othersOf(seen, id).map(([, { appends }]) => hearing.nearlyRepeatedMs(appends)));
  if (ms < TIMES_THE_OTHERS * usualMs) return undefined;
  const evidence = `An append to its disk took ${ms}ms or more ${often(hearing.pattern)}, and ${about(usualMs)} on other brokers.`;
  return { brokerId: id, reason: 'slow_disk', evidence, witnesses: MIN_WITNESSES };
}

/** It starves the readers of that file, and a few such calls take all threads. No load explains it, so it needs no witness. */
export function hungDisk(seen: Observation, id: number): Sickness | undefined {
  const ms = seen.reports.get(id)?.hungMs ?? 0;
  if (ms < HUNG_MS || typical(othersOf(seen, id).map(([, { hungMs = 0 }]) => hungMs)) > 0) return undefined;
  const evidence = `A read or sync of its disk has not returned for ${Math.floor(ms / 1000)}s.`;
  return { brokerId: id, reason: 'slow_disk', evidence, witnesses: 1 };
}

/** Once it is on probation, perhaps nobody waits for its disk any more. */
export function stillSlowDisk(seen: Observation, id: number): Sickness | undefined {
  if (seen.onProbation.get(id)?.reason !== 'slow_disk') return undefined;
  if (!isProbeSlow(seen, id, 'writeMs') && !isProbeSlow(seen, id, 'syncMs')) return undefined;
  return { brokerId: id, reason: 'slow_disk', evidence: 'A probe of its disk is slow.', witnesses: 1 };
}
