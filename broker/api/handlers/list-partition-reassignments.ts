import { topicNamed } from '../../metadata/image.ts';
import { findTopics } from '../../metadata/index/queries.ts';
import { isReassigning } from '../../metadata/layout.ts';
import { ListPartitionReassignments } from '../../protocol/messages/list-partition-reassignments.ts';
import { listReassignmentsAccess } from '../access/cluster-rules.ts';
import { defineHandler } from '../handler.ts';

export const listPartitionReassignments = defineHandler(
  ListPartitionReassignments,
  listReassignmentsAccess,
  (request, { context }) => {
    const { image } = context;
    const asked =
      request.topics ??
      findTopics(image, isReassigning).map(({ name, partitions }) => ({
        name,
        partitionIndexes: [...partitions.keys()],
      }));
    const topics = asked.map(({ name, partitionIndexes }) => ({
      name,
      partitions: [...new Set(partitionIndexes)].flatMap((partitionIndex) => {
        const state = topicNamed(image, name)?.partitions[partitionIndex];
        if (state === undefined || !isReassigning(state)) return [];
        return [
          { partitionIndex, replicas: state.replicas, addingReplicas: state.adding, removingReplicas: state.removing },
        ];
      }),
    }));
    return { errorMessage: null, topics: topics.filter(({ partitions }) => partitions.length > 0) };
  },
);
