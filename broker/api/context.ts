import type { ControllerClient } from '../controller-api/requests.ts';
import type { GroupCoordinator } from '../groups/coordinator.ts';
import type { Host } from '../host/host.ts';
import type { Limits } from '../limits/limits.ts';
import type { Pace } from '../log/pace.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { PeerCalls } from '../peer/calls.ts';
import type { ServedPartitions } from '../replication/served-partition.ts';
import type { Security } from '../security/security.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';
import type { TransactionCoordinator } from '../transactions/coordinator.ts';
import type { TrafficObserver } from './traffic-observer.ts';

/** What the Kafka API needs of a running broker. */
export interface ApiContext {
  readonly host: Host;
  readonly config: BrokerConfig;
  /** The newest image: read it anew for each request. */
  readonly image: ClusterImage;
  /** Whether this run of the broker is registered, so that `image` is current. */
  readonly registered: boolean;
  /** It hears neither the controller nor any other broker, so `image` may be falling behind. */
  readonly isIsolated: boolean;
  readonly pace: Pace;
  readonly partitions: ServedPartitions;
  readonly controller: ControllerClient;
  readonly calls: PeerCalls;
  readonly groups: GroupCoordinator;
  readonly transactions: TransactionCoordinator;
  readonly security: Security;
  readonly limits: Limits;
  readonly traffic: TrafficObserver;
  /** Counts the records converted from and to message format v1. */
  readonly convertedRecords: { produce: number; fetch: number };
}
