import { relative } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Roughly how long the slow files take. A figure that is missing or stale only makes a run end later. */
const SECONDS: Record<string, number> = {
  'kubernetes/changes': 170,
  'kubernetes/faults': 170,
  'kubernetes/security': 100,
  'kubernetes/nodes': 70,
  'kubernetes/deletion': 60,
  'kubernetes/objects': 40,
  'kubernetes/install': 35,
  'kubernetes/settings': 25,
  'kubernetes/image': 20,
  'kubernetes/invalid': 20,
  'kubernetes/examples': 15,
  'kubernetes/cli': 15,
  'sim/rules/caught': 25,
  'sim/seeds': 25,
};

function secondsOf({ project, moduleId }: TestSpecification): number {
  return SECONDS[relative(`${project.config.root}/test`, moduleId).replace('.test.ts', '')] ?? 1;
}

/** Starts the slow files first, and shares them evenly among shards, so that no worker is left alone with one at the end. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => secondsOf(b) - secondsOf(a));
  }

  override async shard(files: TestSpecification[]): Promise<TestSpecification[]> {
    const { index, count } = this.ctx.config.shard ?? { index: 1, count: 1 };
    const shards = Array.from({ length: count }, () => ({ seconds: 0, files: [] as TestSpecification[] }));
    // Every shard must come to the same split, so the times of earlier runs have no part in this order.
    for (const file of files.toSorted((a, b) => secondsOf(b) - secondsOf(a) || a.moduleId.localeCompare(b.moduleId))) {
      const lightest = shards.reduce((least, each) => (each.seconds < least.seconds ? each : least));
      lightest.seconds += secondsOf(file);
      lightest.files.push(file);
    }
    return shards[index - 1].files;
  }
}
