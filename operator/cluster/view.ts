import { AdminError } from '../../admin-api/client.ts';
import type { BrokerInfo, ClusterInfo, LayoutInfo } from '../../admin-api/contract.ts';
import { sortedSet } from '../../broker/metadata/id-lists.ts';
import { idsBelow } from '../../broker/metadata/members.ts';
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

/** Of every broker that the metadata knows, or may know. */
export function knownIds(view: ClusterView): number[] {
  const answers = view.serving ? [view.info] : view.answers;
  const ids = answers.flatMap((info) => {
    const { ids, highestId = null, total = 0 } = info?.brokers ?? {};
    // Release 0.1.0 lists no ids where there are gaps.
    return ids ?? (highestId === null ? [] : highestId < total ? idsBelow(total) : [highestId]);
  });
  return sortedSet([...ids, ...(view.serving ? view.brokers.map(({ id }) => id) : [])]);
}

/** Every running broker has answered, and none has ever been part of a cluster. */
export function isBlank(view: ClusterView): boolean {
  return !view.serving && view.answers.every((info) => info?.clusterId === null);
}
