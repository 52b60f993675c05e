const UNREADABLE = 'errorCode: -1 -> 87';
const TIME_OF_MARKER = 'lastTimestamp: "now" -> 1000; lastTimestamp: "now" -> 1000';
const ABORTED_LATER = 'abortedTransactions: [{"producerId":1,"firstOffset":2}] -> []';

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
  'commits and aborts': Object.fromEntries(
    [0, 1, 2, 3].map((round) => [`ends-1: ended ${round}, producers`, TIME_OF_MARKER]),
  ),
  'interleaved transactions': {
    'first-1: the earlier is open, from 0, fetch 1': ABORTED_LATER,
    'first-2: the earlier is open, from 0, fetch 1': ABORTED_LATER,
    'first-1: in the end, producers': TIME_OF_MARKER,
  },
  'transactions out of order': Object.fromEntries(
    [1, 2].flatMap((protocol) => [
      [`order-${protocol}: writes without its id`, 'errorCode: 53 -> 87'],
      [`order-${protocol}: repeats the write`, 'logAppendTimeMs: "set" -> -1'],
    ]),
  ),
};
