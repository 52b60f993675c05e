import type { WithController } from '../../controller-api/context.ts';
import type { NewTopic } from '../../controller-api/requests.ts';
import { KRAFT_METADATA_TOPIC } from '../../metadata/topic-names.ts';
import type { ElementOf, RequestOf } from '../../protocol/codec/schema.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import { CreateTopics } from '../../protocol/messages/create-topics.ts';
import { invalidConfig, quoted } from '../../settings/setting.ts';
import { createTopicsAccess } from '../access/topic-rules.ts';
import { describeTopicValues } from '../configs/describe.ts';
import { at, distinct, errorFields, forward, REPEATED } from '../forwarding.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

type Creatable = ElementOf<RequestOf<typeof CreateTopics>, 'topics'>;

const UNSET = -1;

export const createTopics = defineHandler(
  CreateTopics,
  createTopicsAccess,
  async (request, call: Call<WithController>) => {
    const topics = distinct(request.topics, ({ name }) => name);
    const checked = topics.map(({ item, repeated }) => (repeated ? REPEATED : newTopic(item)));
    const outcomes = await forward(call, 'createTopics', checked, request);
    return {
      topics: outcomes.map((outcome, index) => ({
        name: at(topics, index).item.name,
        ...errorFields(outcome),
        ...(outcome.ok && {
          topicId: outcome.value.topicId,
          numPartitions: outcome.value.partitions,
          replicationFactor: outcome.value.replicas,
          configs: describeTopicValues(call.context.image, outcome.value.config, outcome.value.replicas),
        }),
      })),
    };
  },
);

function newTopic({ name, numPartitions, replicationFactor, assignments, configs }: Creatable): OrRefusal<NewTopic> {
  if (name === KRAFT_METADATA_TOPIC) return refuse(ErrorCode.INVALID_REQUEST, `The name ${name} is reserved.`);
  const unset = configs.find(({ value }) => value === null);
  if (unset !== undefined) return invalidConfig(`The topic setting ${quoted(unset.name)} has no value.`);
  const config = Object.fromEntries(configs.map((setting) => [setting.name, setting.value ?? '']));
  if (assignments.length === 0) {
    const partitions = numPartitions === UNSET ? undefined : numPartitions;
    return accept({ name, config, partitions, replicas: replicationFactor === UNSET ? undefined : replicationFactor });
  }
  if (numPartitions !== UNSET || replicationFactor !== UNSET) {
    return refuse(
      ErrorCode.INVALID_REQUEST,
      'With an assignment, the partition count and replication factor must be -1.',
    );
  }
  const ordered = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  if (ordered.some(({ partitionIndex }, index) => partitionIndex !== index)) {
    return refuse(
      ErrorCode.INVALID_REPLICA_ASSIGNMENT,
      'The assignment must name each partition once, counting from 0.',
    );
  }
  return accept({ name, config, assignment: ordered.map(({ brokerIds }) => brokerIds) });
}
