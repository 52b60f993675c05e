import type { ControllerClient } from '../controller/requests.ts';
import type { Host } from '../host/host.ts';
import type { BrokerConfig } from '../metadata/broker-config.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { ServedPartitions } from '../replication/served-partition.ts';

/** What the group coordinator needs of its broker. */
export interface CoordinatorContext {
  readonly host: Host;
  readonly config: BrokerConfig;
  /** The newest image. */
  readonly image: ClusterImage;
  readonly partitions: ServedPartitions;
  readonly controller: ControllerClient;
}
