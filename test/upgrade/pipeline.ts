import { join } from 'node:path';
import { expect } from 'vitest';
import { compiledJava, spawnJava } from '../support/kafka-tools.ts';
import { RunningProgram } from '../support/running-program.ts';
import type { MixedCluster } from './mixed-cluster.ts';

const PARTITIONS = 6;
/** What Pipeline.java does while it runs, and the topics that it reads at its end. */
const STAGES = ['written', 'copied', 'read', 'source', 'copies'];

/** Runs Pipeline.java until the test ends, and judges what it reports. */
export class Pipeline {
  readonly #program: RunningProgram;
  readonly #numbers: Record<string, number[][]> = Object.fromEntries(
    STAGES.map((stage) => [stage, Array.from({ length: PARTITIONS }, () => [])]),
  );

  private constructor(program: RunningProgram) {
    this.#program = program;
  }

  static async start(cluster: MixedCluster): Promise<Pipeline> {
    const classPath = compiledJava(join(import.meta.dirname, 'java'));
    for (const name of ['source', 'copies']) {
      await cluster.admin().createTopic({ name, partitions: PARTITIONS, replicas: 3 });
    }
    const client = spawnJava('Pipeline', [cluster.bootstrap, String(PARTITIONS)], { classPath });
    const pipeline = new Pipeline(new RunningProgram(client));
    await pipeline.untilFlowing();
    return pipeline;
  }

  /** In every partition, a record that had not been acknowledged before this call has come through all stages. */
  async untilFlowing(): Promise<void> {
    const written = this.#numbersOf('written').map(({ length }) => length);
    await this.#program.until('new records come through', () =>
      this.#numbersOf('read').every(({ length }, partition) => length > written[partition]),
    );
  }

  /** Ends the load. Each stage must have had every acknowledged record exactly once, and in order. */
  async expectExactlyOnce(): Promise<void> {
    this.#program.child.stdin.end();
    await this.#program.succeeded();
    const expected = this.#numbersOf('written').map((numbers) => [...numbers.keys()]);
    for (const stage of STAGES) expect(this.#numbersOf(stage), stage).toEqual(expected);
  }

  /** By partition. */
  #numbersOf(stage: string): number[][] {
    for (const line of this.#program.lines.splice(0)) {
      const [name, partition, number] = line.split(' ');
      this.#numbers[name][Number(partition)].push(Number(number));
    }
    return this.#numbers[stage];
  }
}
