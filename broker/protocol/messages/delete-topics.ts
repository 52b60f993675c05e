import { arrayOf, defineApi, int16, int32, string, structs, uuid } from '../codec/schema.ts';

export const DeleteTopics = defineApi({
  name: 'DeleteTopics',
  key: 20,
  minVersion: 1,
  maxVersion: 6,
  flexibleFrom: 4,
  request: {
    topics: structs({ name: string.optional(), topicId: uuid }).since(6),
    topicNames: arrayOf(string).until(5),
    timeoutMs: int32,
  },
  response: {
    throttleTimeMs: int32,
    responses: structs({
      name: string.nullable(6),
      topicId: uuid.since(6),
      errorCode: int16,
      errorMessage: string.since(5).optional(),
    }),
  },
});
