import type { Load } from '../../log/reading/load.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { Cancel } from '../../replication/served-partition.ts';
import { type FetchClient, type FetchPosition, positionOf } from './fetch-position.ts';
import type { FetchTarget } from './fetch-sessions.ts';

/** Up to here the log's estimate of its bytes is too coarse for `minBytes`, and counting them is cheap. */
const EXACT_COUNT_BYTES = 64 * 1024;
/** A fetch of up to this many partitions may always wait. */
const FEW_PARTITIONS = 16;
/** A request's other parts stay in memory too, and this many bytes of them weigh as much as a partition. */
const REQUEST_BYTES_PER_PARTITION = 64;
const MISSING: readonly number[] = [
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.TOPIC_AUTHORIZATION_FAILED,
];

interface Wait {
  readonly minBytes: number;
  readonly maxWaitMs: number;
  /** Offsets before which a read has found no record, so that the bytes there do not count. */
  readonly emptyBefore?: ReadonlyMap<FetchTarget, number>;
  /** The end of any of these ends the wait too. */
  readonly loads?: readonly Load[];
}

/**
 * Resolves once the partitions hold `minBytes` for the client, one of them has other news, or the time is up.
 * Undefined if that is so already.
 */
export function whenWorthAnswering(
  client: FetchClient,
  positions: readonly FetchPosition[],
  { minBytes, maxWaitMs, emptyBefore, loads }: Wait,
): Promise<void> | undefined {
  if (maxWaitMs <= 0 || minBytes <= 0) return undefined;
  // As in Kafka, a missing topic does not end the wait: the consumer would come back at once, and spin.
  const known = positions.filter((position) => !isMissing(position));
  const counts = new Map<FetchPosition, number>();
  let totalBytes = 0;
  const isEnough = (position: FetchPosition, now: FetchPosition): boolean => {
    const bytes = bytesAvailable(now, minBytes, emptyBefore?.get(now.target));
    totalBytes += bytes - (counts.get(position) ?? 0);
    if (bytes > 0) counts.set(position, bytes);
    return totalBytes >= minBytes;
  };
  if (known.length === 0 || known.some((position) => isEnough(position, position))) return undefined;
  const { context, requestBytes, clientAddress, clientId } = client.call;
  const weight = Math.max(positions.length, Math.floor(requestBytes / REQUEST_BYTES_PER_PARTITION));
  if (weight > FEW_PARTITIONS && context.parked.partitions + weight > context.config['fetch.max.waiting.partitions']) {
    context.limits.note('fetch.max.waiting.partitions', { client: clientAddress, clientId });
    return undefined;
  }
  return park(client, known, { maxWaitMs, weight, loads }, (position) => {
    const now = positionOf(client, position.target);
    const replaced = now.kind === 'readable' && position.kind === 'readable' && now.replica !== position.replica;
    return replaced || isEnough(position, now);
  });
}

/** A wake-up only notes its partition. Those of one turn of the loop are then judged together, and no others. */
function park(
  { call }: FetchClient,
  positions: readonly FetchPosition[],
  { maxWaitMs, weight, loads }: Pick<Wait, 'maxWaitMs' | 'loads'> & { readonly weight: number },
  isReady: (changed: FetchPosition) => boolean,
): Promise<void> {
  const { clock } = call.context.host;
  return new Promise((resolve) => {
    const changed = new Set<FetchPosition>();
    const watches: Cancel[] = [];
    const { onInterrupt } = call;
    let isFinished = false;
    call.context.parked.partitions += weight;
    const finish = (): void => {
      if (isFinished) return;
      isFinished = true;
      call.context.parked.partitions -= weight;
      call.onInterrupt = onInterrupt;
      timer.cancel();
      for (const cancel of watches.splice(0)) cancel();
      changed.clear();
      resolve();
    };
    const judge = (): void => {
      const ready = [...changed].some(isReady);
      changed.clear();
      if (ready) finish();
    };
    const timer = clock.after(maxWaitMs, finish);
    call.onInterrupt = (cause) => {
      onInterrupt?.(cause);
      finish();
    };
    for (const position of positions) {
      if (position.kind !== 'readable') continue;
      const onChange = (): void => {
        if (changed.size === 0) clock.soon(judge);
        changed.add(position);
      };
      watches.push(position.replica.watch(onChange));
    }
    if (loads !== undefined) for (const load of loads) watches.push(load.watch(() => clock.soon(finish)));
  });
}

/** As far as this client may know. */
export function isMissing(position: FetchPosition): boolean {
  return position.kind === 'refused' && MISSING.includes(position.errorCode);
}

/** Infinity for news that must not wait. */
function bytesAvailable(position: FetchPosition, minBytes: number, emptyBefore = 0): number {
  if (position.kind !== 'readable') return Infinity;
  const {
    endOffset,
    replica: { log },
  } = position;
  const { fetchOffset, partitionMaxBytes } = position.target.request;
  if (Math.max(fetchOffset, emptyBefore) >= endOffset) return 0;
  if (minBytes === 1) return 1;
  const estimate = log.bytesAfter(fetchOffset) - (endOffset < log.endOffset ? log.bytesAfter(endOffset) : 0);
  const limit = Math.max(1, partitionMaxBytes);
  if (estimate > EXACT_COUNT_BYTES) return Math.min(estimate, limit);
  const read = log.read(fetchOffset, {
    endOffset,
    maxBytes: 2 * EXACT_COUNT_BYTES,
    atLeastOneBatch: true,
  });
  if (read.kind !== 'ready') return Math.min(Math.max(estimate, 0), limit);
  read.slice.release();
  return Math.min(read.slice.length, limit);
}
