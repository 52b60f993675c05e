// Most of what a short-lived JVM does is to load classes. With an archive of them, one of Kafka's tools needs a third of the CPU.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildStep, CACHE, cachedFolder } from '../support/cached-folder.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { CLASS_ARCHIVE, kafkaClassPath, runKafkaTool, SMALL_JVM } from '../support/kafka-tools.ts';

/** Between them they use the admin client, the producer and the consumer. */
const SAMPLES = [
  ['TopicCommand', '--create --topic sample'],
  ['ConsoleProducer', '--topic sample'],
  ['consumer.ConsoleConsumer', '--topic sample --from-beginning --max-messages 1'],
];

async function classesOfSamples(): Promise<string[]> {
  const settings = { 'group.initial.rebalance.delay.ms': 0, 'offsets.topic.num.partitions': 1 };
  const cluster = await DevCluster.start({ brokers: 1, settings });
  const list = join(cluster.directory, 'classes.txt');
  const options = { jvmFlags: [...SMALL_JVM, `-XX:DumpLoadedClassList=${list}`], input: 'one\n' };
  const lines = [];
  try {
    for (const [tool, words] of SAMPLES) {
      const args = ['--bootstrap-server', cluster.bootstrap, ...words.split(' ')];
      await runKafkaTool(`org.apache.kafka.tools.${tool}`, args, options);
      lines.push(...readFileSync(list, 'utf8').split('\n'));
    }
  } finally {
    await cluster.stop();
  }
  // Later releases of Java number the classes of each list.
  return [...new Set(lines.filter((line) => !line.includes(' source: ')).map((line) => line.replace(/ id: \d+$/, '')))];
}

export async function archiveClasses(): Promise<void> {
  if (existsSync(join(CACHE, CLASS_ARCHIVE))) return;
  const classes = await classesOfSamples();
  cachedFolder(CLASS_ARCHIVE, (folder) => {
    writeFileSync(join(folder, 'classes.txt'), classes.join('\n'));
    const files = ['-XX:SharedClassListFile=classes.txt', '-XX:SharedArchiveFile=classes.jsa'];
    buildStep(folder, 'java', ...SMALL_JVM, '-Xshare:dump', '-Xlog:cds*=error', ...files, '-cp', kafkaClassPath());
  });
}
