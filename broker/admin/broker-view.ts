import type { ControllerClient } from '../controller-api/requests.ts';
import type { GroupCoordinator } from '../groups/coordinator.ts';
import type { Host } from '../host/host.ts';
import type { LogStore } from '../log/log.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { PeerCalls } from '../peer/calls.ts';
import type { FollowerLag } from '../replication/follower-lags.ts';
import type { Replica } from '../replication/replica.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';
import type { TransactionCoordinator } from '../transactions/coordinator.ts';

export type Readiness = { readonly ready: true } | { readonly ready: false; readonly reason: string };

export interface ControlStanding {
  /** On the holder of the Lease, the time since it last renewed it. */
  readonly leaseAgeMs: number | undefined;
  /** Why this broker cannot reach the metadata store, if it needs to and cannot. */
  readonly storeFailure: string | undefined;
  readonly hearsController: boolean;
}

/** What the admin port needs of a running broker. Nothing here but `controller` and `calls` waits for anything. */
export interface BrokerView {
  readonly brokerId: number;
  readonly host: Host;
  readonly config: BrokerConfig;
  readonly image: ClusterImage;
  /** Whether this run of the broker is registered, so that `image` is current and its roles in it are real. */
  readonly registered: boolean;
  readonly isController: boolean;
  readonly controller: ControllerClient;
  readonly calls: PeerCalls;
  readonly security: { readonly secretId: string };
  readonly control: ControlStanding;
  readonly groups: GroupCoordinator;
  readonly transactions: TransactionCoordinator;
  /** False while the volume is nearly full. */
  readonly hasSpace: boolean;
  /** Undefined while the logs are being recovered. */
  readonly volumeFormat: number | undefined;
  /** Undefined while the logs are being recovered. */
  readonly storage:
    | Pick<LogStore, 'repairedRanges' | 'setAsideCount' | 'setAsideFolders' | 'deleteSetAside'>
    | undefined;
  /** Those that this run has committed as the controller. */
  readonly isrChanges: Readonly<Record<'shrinks' | 'expands', number>>;
  readonly convertedRecords: Readonly<Record<'produce' | 'fetch', number>>;
  /** How far this machine's clock is ahead of the cluster's time. Undefined until it has been compared with another. */
  readonly clockSkewMs: number | undefined;
  readiness(): Readiness;
  /** None unless it is registered. */
  replicas(): Iterable<Replica>;
  /** One entry for each follower of each partition that this broker leads. */
  followerLags(): Iterable<FollowerLag>;
}
