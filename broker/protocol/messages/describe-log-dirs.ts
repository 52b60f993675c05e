import { arrayOf, bool, defineApi, int16, int32, int64, string, structs } from '../codec/schema.ts';

export const DescribeLogDirs = defineApi({
  name: 'DescribeLogDirs',
  key: 35,
  minVersion: 1,
  maxVersion: 5,
  flexibleFrom: 2,
  request: { topics: structs({ topic: string, partitions: arrayOf(int32) }).nullable() },
  response: {
    throttleTimeMs: int32,
    errorCode: int16.since(3),
    results: structs({
      errorCode: int16,
      logDir: string,
      topics: structs({
        name: string,
        partitions: structs({ partitionIndex: int32, partitionSize: int64, offsetLag: int64, isFutureKey: bool }),
      }),
      totalBytes: int64.since(4).default(-1),
      usableBytes: int64.since(4).default(-1),
      isCordoned: bool.since(5),
    }),
  },
});
