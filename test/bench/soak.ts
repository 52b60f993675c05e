import { residentMegabytes, type System } from './systems.ts';

const RECORD_BYTES = 1000;

/** Tidemark alone: full load and no fault, under which no leader and no ISR may change. */
export async function soak(system: System, minutes: number): Promise<Record<string, number>> {
  const { cluster, load } = system;
  if (cluster === undefined) return {};
  const config = { 'retention.bytes': 128 << 20, 'segment.bytes': 64 << 20 };
  await load.ask('createTopic', { topic: 'soak', partitions: 6, config });
  const before = (await cluster.admin().cluster()).metadataVersion;
  const producer = { 'batch.size': 262_144, 'linger.ms': 5 };
  const sent = await load.ask('produce', { topic: 'soak', recordBytes: RECORD_BYTES, seconds: 60 * minutes, producer });
  return {
    [`${minutes} min of full load, MB/s`]: (sent.records * RECORD_BYTES) / 1e6 / sent.seconds,
    'failed sends': sent.failed,
    'leader elections': await cluster.metric('tidemark_leader_elections_total'),
    'ISR shrinks': await cluster.metric('tidemark_isr_shrinks_total'),
    'metadata changes': (await cluster.admin().cluster()).metadataVersion - before,
    'RSS after full load, MB': residentMegabytes(system),
  };
}
