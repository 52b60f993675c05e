import { resolve } from 'node:path';
import { topicNamed } from '../../metadata/image.ts';
import { DescribeLogDirs } from '../../protocol/messages/describe-log-dirs.ts';
import type { WithPartitions } from '../../replication/part.ts';
import { describeLogDirsAccess } from '../access/cluster-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';
import { partitionsByTopic } from '../topic-lookup.ts';

const UNKNOWN_BYTES = -1;

export const describeLogDirs = defineHandler(
  DescribeLogDirs,
  describeLogDirsAccess,
  async (request, { context }: Call<WithPartitions>) => {
    const directory = context.config['log.dirs'];
    const { disk } = context.host;
    const [totalBytes, usableBytes] = await Promise.all(
      [disk.totalBytes(directory), disk.freeBytes(directory)].map((bytes) => bytes.catch(() => UNKNOWN_BYTES)),
    );
    const { image } = context;
    const asked =
      request.topics ??
      [...image.topics.values()].map(({ name, partitions }) => ({ topic: name, partitions: [...partitions.keys()] }));
    const topics = partitionsByTopic(asked, ({ topic, partitions }) => [topic, partitions], Number).flatMap(
      ([name, indexes]) => {
        const topic = topicNamed(image, name);
        const partitions = indexes.flatMap((partitionIndex) => {
          const replica = topic && context.partitions.find(topic.id, partitionIndex);
          return replica === undefined ? [] : [{ partitionIndex, partitionSize: replica.log.sizeBytes }];
        });
        return partitions.length === 0 ? [] : [{ name, partitions }];
      },
    );
    return { results: [{ logDir: resolve(directory), topics, totalBytes, usableBytes }] };
  },
);
