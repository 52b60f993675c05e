import { AdminError } from '../../admin-api/client.ts';
import type { BrokerInfo, ClusterInfo, LayoutInfo } from '../../admin-api/contract.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { AdminConnections } from './admin-connections.ts';

/** A broker with current metadata answered. */
export interface Serving {
  readonly serving: true;
  readonly info: ClusterInfo;
  readonly layout: LayoutInfo;
  readonly brokers: readonly BrokerInfo[];
  readonly config: ConfigValues;
}

export interface NotServing {
  readonly serving: false;
  readonly error: string;
  /** One for each running Pod: what its own copy of the metadata says, if it answered. */
  readonly answers: readonly (ClusterInfo | undefined)[];
}

/** The cluster as its brokers tell it. */
export type ClusterView = Serving | NotServing;

export async function viewCluster(admins: AdminConnections, cluster: ObjectName): Promise<ClusterView> {
  try {
    return await admins.call(cluster, async (admin): Promise<Serving> => {
      const calls = [admin.cluster(), admin.layout(), admin.brokers(), admin.config()] as const;
      const [info, layout, brokers, config] = await Promise.all(calls);
      return { serving: true, info, layout, brokers, config };
    });
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    return { serving: false, error: error.message, answers: await admins.askEach(cluster) };
  }
}

/** How many Pods it takes to run every broker that the metadata knows. */
export function knownBrokers(view: ClusterView): number {
  const answers = view.serving ? [view.info] : view.answers;
  return Math.max(0, ...answers.map((info) => (info?.brokers.highestId ?? -1) + 1));
}

/** Every running broker has answered, and none has ever been part of a cluster. */
export function isBlank(view: ClusterView): boolean {
  return !view.serving && view.answers.every((info) => info?.clusterId === null);
}
