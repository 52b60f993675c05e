// A drained broker's Pod that was waiting for a node takes the first that comes free, as when another broker restarts.
// So it goes if it keeps a later Pod from being scheduled. Its own successor is later still, and is left alone.
import type { V1Pod } from '@kubernetes/client-node';
import type { Stored } from '../../../kube/objects.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';
import { recordEvent } from '../../runtime/events.ts';
import { isTerminating } from '../pod-state.ts';
import { type Inventory, partOf } from './inventory.ts';
import { isUnschedulable } from './postpone.ts';
import type { Size } from './shrink.ts';

export function podsInTheWay(
  { map, pods }: Inventory,
  { brokers, idle }: Pick<Size, 'brokers' | 'idle'>,
): Stored<V1Pod>[] {
  const createdMs = ({ metadata }: Stored<V1Pod>): number => new Date(metadata.creationTimestamp ?? 0).getTime();
  const podsOf = (ids: readonly number[]): Stored<V1Pod>[] => ids.flatMap((id) => partOf(map, pods, id) ?? []);
  const waiting = podsOf(brokers.map(({ id }) => id).filter((id) => !idle.includes(id))).filter(isUnschedulable);
  return podsOf(idle).filter(
    (pod) => pod.spec?.nodeName && !isTerminating(pod) && waiting.some((other) => createdMs(other) > createdMs(pod)),
  );
}

export async function makeRoom(
  context: Context,
  cluster: ClusterObject,
  inventory: Inventory,
  size: Size,
): Promise<void> {
  for (const pod of podsInTheWay(inventory, size)) {
    await context.api.deleteUnchanged('Pod', pod);
    const message = `Deleted ${pod.metadata.name}, which is drained, so that another broker can have its node.`;
    await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'RoomMade', message });
  }
}
