import { relative } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Roughly how long the slow files take. A figure that is missing or stale only makes a run end later. */
const SECONDS: Record<string, number> = {
  'clients/monitoring/scraped': 65,
  'clients/differential/differential': 60,
  'clients/chaos': 50,
  'clients/libraries/libraries': 50,
  'clients/transactions/streams': 50,
  'clients/text-file': 45,
  'clients/admin-tools': 35,
  'clients/libraries/consumer-protocol': 35,
  'clients/transactions/connect': 35,
  'clients/group-tools': 30,
  'clients/mirror-maker': 30,
  'clients/differential/security': 25,
  'clients/transactions/compacted': 25,
  'clients/security/clients': 25,
  'clients/monitoring/rules': 20,
  'clients/cli': 20,
  'cluster/disks': 20,
  'cluster/metrics': 20,
  'cluster/dev': 35,
  'cluster/settings': 25,
  'cluster/testing': 20,
  'cluster/held-loop': 25,
  'sim/busy/handlers': 20,
  'sim/seeds': 60,
  'sim/rules/caught': 60,
  'unit/log/damage': 20,
  'unit/log/compaction': 20,
  'commands/doctor': 45,
  'commands/commands': 30,
  'commands/consume': 25,
  'commands/set-aside': 20,
  'kubernetes/journey': 280,
  'kubernetes/faults': 180,
  'kubernetes/listeners': 150,
  'kubernetes/pools': 170,
  'kubernetes/changes': 140,
  'kubernetes/security': 130,
  'kubernetes/pod': 150,
  'kubernetes/deletion': 150,
  'kubernetes/nodes': 80,
  'kubernetes/control-plane': 55,
  'kubernetes/policies': 45,
  'kubernetes/objects': 45,
  'kubernetes/install': 40,
  'kubernetes/image': 30,
  'kubernetes/monitoring': 35,
  'kubernetes/invalid': 50,
  'kubernetes/settings': 25,
  'kubernetes/cli': 95,
  'kubernetes/examples': 20,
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
