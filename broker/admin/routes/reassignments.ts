import type { CancelReassignments, PartitionResults, Reassign, ReassignmentList } from '../../../admin-api/contract.ts';
import { isReassigning } from '../../metadata/layout.ts';
import type { ChangeContext, RouteContext } from '../route.ts';
import { askPerPartition } from './ask-controller.ts';
import { currentImage, existingTopic, namedPartitions } from './lookups.ts';
import { throttle, throttleRate } from './throttle.ts';

export function listReassignments(broker: RouteContext): ReassignmentList {
  const image = currentImage(broker);
  const reassignments = namedPartitions(image, isReassigning).map(({ topic, partition, state }) => ({
    topic,
    partition,
    replicas: [...state.replicas],
    adding: [...state.adding],
    removing: [...state.removing],
    isr: [...state.isr],
  }));
  return { reassignments, throttleBytesPerSecond: throttleRate(image) };
}

export async function reassign(broker: ChangeContext, request: Reassign): Promise<PartitionResults> {
  const { reassignments, throttleBytesPerSecond } = request;
  // The throttle comes first, or the copying would start at full speed.
  if (throttleBytesPerSecond !== undefined) await throttle(broker, reassignments, throttleBytesPerSecond);
  return {
    results: await askPerPartition(broker, 'reassignPartitions', reassignments, (id, { replicas }) => ({
      ...id,
      replicas,
    })),
  };
}

export async function cancelReassignments(
  broker: ChangeContext,
  query: CancelReassignments,
): Promise<PartitionResults> {
  const { topic, partition } = query;
  const image = currentImage(broker);
  if (topic !== undefined) existingTopic(image, topic);
  const targets =
    topic !== undefined && partition !== undefined
      ? [{ topic, partition }]
      : namedPartitions(image, isReassigning).filter((moving) => topic === undefined || moving.topic === topic);
  return { results: await askPerPartition(broker, 'reassignPartitions', targets, (id) => ({ ...id, replicas: null })) };
}
