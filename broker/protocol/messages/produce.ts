import { defineApi, int16, int32, int64, records, string, structs, uuid } from '../codec/schema.ts';
import { currentLeader, nodeEndpoints } from '../shared-fields.ts';

export const Produce = defineApi({
  name: 'Produce',
  key: 0,
  // Kafka dropped versions 0 to 2, yet librdkafka before 2.11.1 compresses only if version 0 is advertised.
  minVersion: 0,
  maxVersion: 13,
  flexibleFrom: 9,
  request: {
    transactionalId: string.since(3).optional(),
    acks: int16,
    timeoutMs: int32,
    topicData: structs({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionData: structs({ index: int32, records: records.nullable() }),
    }),
  },
  response: {
    responses: structs({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionResponses: structs({
        index: int32,
        errorCode: int16,
        baseOffset: int64,
        logAppendTimeMs: int64.since(2).default(-1),
        logStartOffset: int64.since(5).default(-1),
        recordErrors: structs({ batchIndex: int32, batchIndexErrorMessage: string.optional() }).since(8),
        errorMessage: string.since(8).optional(),
        currentLeader: currentLeader.since(10).tagged(0),
      }),
    }),
    throttleTimeMs: int32.since(1),
    nodeEndpoints: nodeEndpoints.since(10).tagged(0),
  },
});
