import type { BatchRules } from '../../protocol/records/validate-batch.ts';
import type { ServedPartition } from '../../replication/served-partition.ts';
import type { Call } from '../handler.ts';

/** What the topic, the broker and the version of the request allow of a batch. */
export function batchRulesOf({ config }: ServedPartition, call: Call, allowsTransactions: boolean): BatchRules {
  const { context, version, services } = call;
  const codec = config['compression.type'];
  return {
    nowMs: context.host.clock.wallMs(),
    maxBatchBytes: config['max.message.bytes'],
    maxRecordBytes: config['max.decompressed.message.bytes'],
    timestampType: config['message.timestamp.type'],
    timestampBeforeMaxMs: config['message.timestamp.before.max.ms'],
    timestampAfterMaxMs: config['message.timestamp.after.max.ms'],
    requiresKeys: config['cleanup.policy'].includes('compact'),
    ...(codec !== 'producer' && {
      compression: codec === 'uncompressed' ? 'none' : codec,
      compressionLevels: { gzip: config['compression.gzip.level'], zstd: config['compression.zstd.level'] },
    }),
    maxDecompressedBytes: context.config['max.decompressed.batch.bytes'],
    maxRequestBytes: context.config['socket.request.max.bytes'],
    sender: call,
    inlineBudget: services.inlineBudget,
    allowsTransactions,
    refusesZstd: version < 7,
  };
}
