import type { Host } from '../host/host.ts';
import type { Ticker, Timing } from '../host/ticker.ts';
import type { Pace } from '../log/pace.ts';
import type { PartitionState } from '../metadata/entities/topics.ts';
import type { ClusterImage, PartitionId } from '../metadata/image.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';
import type { DiskDelays } from './disk-delays.ts';
import type { FetchTrails } from './fetch-trails.ts';
import type { FollowerWaits } from './follower-waits.ts';
import type { Outbox } from './outbox.ts';
import type { Throttle } from './throttle.ts';
import type { TrafficMeters } from './traffic-meters.ts';

export interface Unsettled {
  reviewOrSettle(): void;
}

/** What all replicas on a broker share. */
export interface ReplicationContext {
  readonly host: Pick<Host, 'clock' | 'logger' | 'random' | 'scheduler'>;
  readonly brokerId: number;
  readonly config: BrokerConfig;
  readonly timing: Timing;
  readonly ticker: Ticker;
  readonly outbox: Outbox;
  readonly throttles: Readonly<Record<'leader' | 'follower' | 'moves', Throttle>>;
  readonly pace: Pace;
  readonly diskDelays: DiskDelays;
  readonly followerWaits: FollowerWaits;
  readonly meters: TrafficMeters;
  readonly fetchTrails: FetchTrails;
  /** The newest. A replica's own state may be older, as role-changes.ts explains. */
  readonly image: ClusterImage;
  /** The leaderships in which time alone may change something. */
  readonly unsettled: Set<Unsettled>;
  /** A replica is being updated because somebody looks it up, who does not expect to be called back from that. */
  readonly isLookingUp: boolean;
  /** The partition was written to. Such partitions get their new roles first. */
  noteTraffic(partition: PartitionId): void;
  /** The replica has been given a state, which may be the one that it had. */
  onStateChanged(replica: PartitionId & { readonly state: PartitionState }, before: PartitionState): void;
  /** A sync has raised how much of the replica's log may count. */
  onCountedOffsetRaised(replica: PartitionId): void;
  /** When a broker that was last heard at `heardMs` was last known to run: its pulse may show that it is only busy. */
  aliveMs(brokerId: number, heardMs: number): number;
  /** When the broker last answered on its replication link to this one, or was vouched for since. */
  followerHeardMs(brokerId: number): number;
  controllerSilenceMs(): number;
}
