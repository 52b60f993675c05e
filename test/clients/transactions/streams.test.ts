import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { artifactClassPath, compiledJava, quickJvm, spawnJava } from '../../support/kafka-tools.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { LineWriter, readCommitted, spawnReader, spreadTopic, startCluster } from './topics.ts';

/** "word 1", "word 2"... for each word, in the order given. */
function byWord(steps: readonly string[]): Record<string, string[]> {
  const result: Record<string, string[]> = {};
  for (const step of steps) {
    const [word] = step.split(' ');
    result[word] ??= [];
    result[word].push(step);
  }
  return result;
}

function stepsOf(words: readonly string[]): string[] {
  return Object.values(byWord(words)).flatMap((same) => same.map((word, index) => `${word} ${index + 1}`));
}

test('Kafka Streams counts exactly while every broker and the application are killed', async () => {
  const libraries = artifactClassPath('kafka-streams');
  const classPath = [libraries, compiledJava(join(import.meta.dirname, 'streams'), libraries)].join(delimiter);
  const cluster = await startCluster();
  const [lines] = await Promise.all(['lines', 'counts'].map((name) => spreadTopic(cluster, name)));
  // RocksDB unpacks itself into the temporary folder, and a killed process leaves that behind.
  const jvmFlags = [...quickJvm(), `-Djava.io.tmpdir=${cluster.directory}`];
  const args = [cluster.bootstrap, join(cluster.directory, 'streams')];
  const start = () => new RunningProgram(spawnJava('WordCount', args, { classPath, jvmFlags }));
  const [committed, written] = ['read_committed', 'read_uncommitted'].map(
    (isolation) => new RunningProgram(spawnReader(cluster, 'counts', isolation, '-f', '%k %s\n')),
  );
  const writer = new LineWriter(lines, (number) => [2, 5, 11].map((modulus) => `word${number % modulus}`).join(' '));
  const words = () => writer.lines.flatMap((line) => line.split(' '));
  let application = start();
  const catchUp = async (when: string) => {
    const wanted = words().length + 30;
    const before = written.lines.length;
    await application.until(`it writes ${when}`, () => written.lines.length > before);
    await application.until(`it catches up ${when}`, () => committed.lines.length >= wanted);
  };

  await catchUp('at first');
  for (const id of cluster.ids) {
    await cluster.kill(id);
    await catchUp(`without broker ${id}`);
    await cluster.restart(id);
    await cluster.untilHealthy();
    if (id !== 1) continue;
    application.child.stdin.write('\n');
    await application.until('it hangs with a count written', () => written.lines.includes(application.lines[0]));
    expect(committed.lines).not.toContain(application.lines[0]);
    application.child.kill('SIGKILL');
    await once(application.child, 'exit');
    application = start();
    await catchUp('after its own death');
  }
  await writer.finish('end');

  const expected = byWord(stepsOf(words()));
  const isComplete = (seen: string[]) =>
    Object.values(expected).every((steps) => seen.includes(steps.at(-1) as string));
  await application.until('all is counted', () => isComplete(committed.lines) && isComplete(written.lines));
  expect(byWord(committed.lines)).toEqual(expected);
  expect(byWord(await readCommitted(cluster, 'counts', '%k %s'))).toEqual(expected);
  expect(byWord(await readCommitted(cluster, 'word-count-totals-changelog', '%k'))).toEqual(byWord(words()));
  expect(written.lines.length).toBeGreaterThan(committed.lines.length);
}, 600_000);
