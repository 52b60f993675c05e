import type { WithController } from '../../controller-api/context.ts';
import { accept, ErrorCode, refuse } from '../../protocol/error-codes.ts';
import { ElectLeaders } from '../../protocol/messages/elect-leaders.ts';
import { electLeadersAccess } from '../access/cluster-rules.ts';
import { at, errorFields, forward } from '../forwarding.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';
import { identifyPartition } from '../topic-lookup.ts';

const KINDS = ['preferred', 'unclean'] as const;

export const electLeaders = defineHandler(
  ElectLeaders,
  electLeadersAccess,
  async (request, call: Call<WithController>) => {
    const { image } = call.context;
    const kind = KINDS[request.electionType];
    const topics =
      request.topicPartitions ??
      [...image.topics.values()].map(({ name, partitions }) => ({ topic: name, partitions: [...partitions.keys()] }));
    const unknownKind = refuse(ErrorCode.INVALID_REQUEST, `There is no election of type ${request.electionType}.`);
    const checked = topics.flatMap(({ topic, partitions }) =>
      partitions.map((partition) => {
        if (kind === undefined) return unknownKind;
        const id = identifyPartition(image, topic, partition);
        return id.ok ? accept({ ...id.value, kind }) : id;
      }),
    );
    const outcomes = await forward(call, 'electLeaders', checked, request);
    let next = 0;
    return {
      errorCode: kind === undefined ? unknownKind.errorCode : ErrorCode.NONE,
      replicaElectionResults: topics.map(({ topic, partitions }) => ({
        topic,
        partitionResult: partitions
          .map((partitionId) => ({ partitionId, ...errorFields(at(outcomes, next++)) }))
          .filter(({ errorCode }) => request.topicPartitions !== null || errorCode !== ErrorCode.ELECTION_NOT_NEEDED),
      })),
    };
  },
);
