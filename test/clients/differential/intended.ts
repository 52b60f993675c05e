const UNREADABLE = 'errorCode: -1 -> 87';

/** Where we answer otherwise than Kafka on purpose, by scenario and label. docs/compatibility.md gives the reasons. */
export const INTENDED: Record<string, Record<string, string>> = {
  'bad batches': {
    'a gap in its offsets': 'errorCode: 0 -> 87; baseOffset: 0 -> -1; logStartOffset: 0 -> undefined',
    'the end offset': ': 2 -> 0',
    'an unknown codec': 'errorCode: -1 -> 76',
    ...Object.fromEntries(
      ['gzip', 'snappy', 'lz4', 'zstd'].flatMap((codec) => [
        [`plain records that claim to be ${codec}`, UNREADABLE],
        [`${codec} that is cut off`, UNREADABLE],
      ]),
    ),
  },
  idempotence: { retry: 'logAppendTimeMs: "set" -> -1', 'oldest remembered retry': 'logAppendTimeMs: "set" -> -1' },
  fetch: { 'bytes with room for one batch and a half': ': 220 -> 144' },
  'deleting records': { 'emptied, time -3': 'timestamp: 9000 -> -1; offset: 4 -> -1; leaderEpoch: 0 -> -1' },
  'describing settings': { 'min.insync.replicas': 'configSource: 3 -> 5' },
  'changing settings': { 'an unknown operation': 'errorCode: -1 -> 42' },
};
