import type { ControllerClient } from '../controller/requests.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { FollowerLag } from '../replication/follower-lags.ts';

export type Readiness = { readonly ready: true } | { readonly ready: false; readonly reason: string };

/** What the admin port needs of a running broker. Nothing here but `controller` waits for anything. */
export interface BrokerView {
  readonly brokerId: number;
  readonly image: ClusterImage;
  /** Whether this run of the broker is registered, so that `image` is current and its roles in it are real. */
  readonly registered: boolean;
  readonly isController: boolean;
  readonly controller: ControllerClient;
  readonly convertedRecords: Readonly<Record<'produce' | 'fetch', number>>;
  readiness(): Readiness;
  /** One entry for each follower of each partition that this broker leads. */
  followerLags(): Iterable<FollowerLag>;
}
