import { sleep } from '../../host/clock.ts';
import type { ApiContext } from '../context.ts';
import type { Reading } from './read-records.ts';

/** A consumer that lacks less is not working through a backlog. */
const BACKLOG_BYTES = 256 * 1024;

/** Waits for the disk, and then leaves it to live traffic for a while, but not past `latestMs`. */
export async function awaitLoads(
  { host, pace }: ApiContext,
  { loads, coldBytes }: Reading,
  latestMs: number,
): Promise<void> {
  const startMs = host.clock.nowMs();
  await Promise.all(loads);
  const nowMs = host.clock.nowMs();
  const restMs = Math.min(pace.restMsAfter(nowMs - startMs, coldBytes), latestMs - nowMs);
  if (coldBytes >= BACKLOG_BYTES && restMs > 0) await sleep(host.clock, restMs);
}
