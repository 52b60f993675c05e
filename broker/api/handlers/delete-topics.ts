import type { TopicReference } from '../../controller/requests.ts';
import { ZERO_UUID } from '../../protocol/codec/schema.ts';
import { accept, ErrorCode, type Outcome, refuse } from '../../protocol/error-codes.ts';
import { DeleteTopics } from '../../protocol/messages/delete-topics.ts';
import { at, distinct, errorFields, forward, REPEATED } from '../forwarding.ts';
import { defineHandler } from '../handler.ts';

export const deleteTopics = defineHandler(DeleteTopics, async (request, call) => {
  const asked = [...request.topics, ...request.topicNames.map((name) => ({ name, topicId: ZERO_UUID }))];
  const topics = distinct(asked, ({ name, topicId }) => (name === null ? topicId : `${topicId}/${name}`));
  const checked = topics.map(({ item, repeated }) => (repeated ? REPEATED : referenceTo(item.name, item.topicId)));
  const outcomes = await forward(call, 'deleteTopics', checked, request);
  return {
    responses: outcomes.map((outcome, index) => {
      const response = { ...(outcome.ok ? outcome.value : at(topics, index).item), ...errorFields(outcome) };
      const isUnknownToClient = response.errorCode === ErrorCode.TOPIC_DELETION_DISABLED && call.version < 3;
      return isUnknownToClient ? { ...response, errorCode: ErrorCode.INVALID_REQUEST } : response;
    }),
  };
});

function referenceTo(name: string | null, topicId: string): Outcome<TopicReference> {
  if ((name === null) === (topicId === ZERO_UUID)) {
    return refuse(ErrorCode.INVALID_REQUEST, 'Give either the name or the id of a topic.');
  }
  return accept(name === null ? { topicId } : { name });
}
