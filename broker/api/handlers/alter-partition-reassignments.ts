import type { WithController } from '../../controller-api/context.ts';
import { partitionOf, replicationFactor } from '../../metadata/image.ts';
import { accept, ErrorCode, refuse } from '../../protocol/error-codes.ts';
import { AlterPartitionReassignments } from '../../protocol/messages/alter-partition-reassignments.ts';
import { alterReassignmentsAccess } from '../access/cluster-rules.ts';
import { at, errorFields, forward } from '../forwarding.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';
import { identifyPartition } from '../topic-lookup.ts';

export const alterPartitionReassignments = defineHandler(
  AlterPartitionReassignments,
  alterReassignmentsAccess,
  async (request, call: Call<WithController>) => {
    const { image } = call.context;
    const { topics, allowReplicationFactorChange } = request;
    const checked = topics.flatMap(({ name, partitions }) =>
      partitions.map(({ partitionIndex, replicas }) => {
        const id = identifyPartition(image, name, partitionIndex);
        if (!id.ok) return id;
        const state = partitionOf(image, id.value);
        if (!allowReplicationFactorChange && state && replicas && replicas.length !== replicationFactor(state)) {
          const message = `This would change the replication factor from ${replicationFactor(state)} to ${replicas.length}.`;
          return refuse(ErrorCode.INVALID_REPLICATION_FACTOR, message);
        }
        return accept({ ...id.value, replicas });
      }),
    );
    const outcomes = await forward(call, 'reassignPartitions', checked, request);
    let next = 0;
    return {
      allowReplicationFactorChange,
      errorMessage: null,
      responses: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...errorFields(at(outcomes, next++)) })),
      })),
    };
  },
);
