import type { WithLimits } from '../../limits/part.ts';
import type { WithPartitions } from '../../replication/part.ts';
import type { WithTraffic } from '../traffic-observer.ts';
import type { FetchSessions } from './fetch-sessions.ts';

/** What all consumers of a broker share. */
export interface FetchState {
  readonly fetchSessions: FetchSessions;
  /** How many partitions all parked fetches name. */
  readonly parked: { partitions: number };
}

export interface FetchContext extends FetchState, WithLimits, WithPartitions, WithTraffic {}
