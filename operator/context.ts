import type { Logger } from '../broker/host/logger.ts';
import type { KubeApi } from '../kube/api.ts';
import type { Caches } from './caches.ts';
import type { AdminConnections } from './cluster/admin-connections.ts';
import type { ClusterDefaults } from './cluster/plan.ts';
import type { OperatorMetrics } from './metrics/operator-metrics.ts';

/** What a reconciler works with. */
export interface Context {
  readonly api: KubeApi;
  readonly caches: Caches;
  readonly admins: AdminConnections;
  readonly defaults: ClusterDefaults;
  readonly metrics: OperatorMetrics;
  readonly log: Logger;
}
