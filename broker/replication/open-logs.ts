import type { Host } from '../host/host.ts';
import type { LogStore } from '../log/log.ts';
import { openLogStore } from '../log/log-directory.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';

/** Opens and recovers a broker's logs, as its settings say. */
export function openLogs(
  {
    host,
    config,
    cacheBytes,
    volumeFormat,
  }: { host: Host; config: BrokerConfig; cacheBytes: number; volumeFormat: () => number },
  onProducerLimit: (forgotten: number) => void,
): Promise<LogStore> {
  return openLogStore(host, {
    directory: config['log.dirs'],
    format: volumeFormat,
    maxOpenFiles: config['log.max.open.files'],
    retentionCheckIntervalMs: config['log.retention.check.interval.ms'],
    producerIdExpirationMs: config['producer.id.expiration.ms'],
    producerLimit: {
      max: config['max.producer.ids'],
      onMet: onProducerLimit,
    },
    reservedBytes: config['log.reserved.bytes'],
    writeBehindBytes: config['log.write.behind.bytes'],
    backgroundPercent: config['background.work.percent'],
    cleanerBackoffMs: config['log.cleaner.backoff.ms'],
    cleanerMapBytes: config['log.cleaner.dedupe.buffer.size'],
    scrubBytesPerSecond: config['log.scrub.bytes.per.second'],
    cacheBytes,
  });
}
