import type { Clock, Timer } from '../host/clock.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import type { ServedPartition } from './served-partition.ts';

/** Resolves to NONE once all that is in the leader's log now is acknowledged, or else to an error code. */
export function endAcknowledged(replica: ServedPartition, clock: Clock, timeoutMs: number): Promise<number> {
  return new Promise((resolve) => {
    let timer: Timer | undefined;
    let isSettled = false;
    const cancel = replica.whenAcknowledged(replica.log.endOffset, 'all', (errorCode) => {
      isSettled = true;
      timer?.cancel();
      resolve(errorCode);
    });
    if (isSettled) return;
    timer = clock.after(timeoutMs, () => {
      cancel();
      resolve(ErrorCode.REQUEST_TIMED_OUT);
    });
  });
}
