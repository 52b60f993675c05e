import { FIRST_FORMAT, NEWEST_FORMAT } from '../../../broker/protocol/formats.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import { workloadTopics } from '../faults/faults.ts';
import { demand } from '../progress.ts';
import type { Workload } from '../workload.ts';
import { formAtFirstFormat, formatsInStore, formatsOfSealedFiles, markOfVolume } from './stored-formats.ts';

const WATCH_EVERY_MS = 250;

/** The cluster starts at format 1, as after a roll from 0.1.0. Most runs upgrade it amid the faults. */
export function formats(dice: Dice): Workload {
  const upgrades = dice.chance(0.75);
  return {
    brokers: 3,
    prepare: formAtFirstFormat,
    async start({ world, faults }) {
      if (workloadTopics(world).length === 0)
        await world.order('createTopics', { name: 'topic-formats', partitions: 2, replicas: 3, config: {} });
      let asked = FIRST_FORMAT;
      let reached = FIRST_FORMAT;
      const ask = () => {
        asked = NEWEST_FORMAT;
        faults.ask('upgradeFormat', asked);
      };
      const watch = () => {
        if (world.image.format < reached) throw new Error(`format went down: from ${reached} to ${world.image.format}`);
        reached = world.image.format;
        checkNothingIsAhead(world, asked);
        world.scheduler.after(WATCH_EVERY_MS, watch);
      };
      watch();
      return {
        onFault(chance) {
          if (upgrades && chance.chance(0.2)) ask();
        },
        async finish() {
          const isUpgraded = () => {
            if (world.image.format < NEWEST_FORMAT) ask();
            return world.image.format === NEWEST_FORMAT;
          };
          if (upgrades) await demand(world, 'the format is not upgraded', isUpgraded, 1000);
        },
        async check() {
          const marks = () => [...world.machines.map(markOfVolume), formatsInStore(world)['lease/tidemark-controller']];
          // A broker whose disk was full tries again after a while.
          if (!(await world.scheduler.run(10_000, () => marks().every((format) => format === asked))))
            throw new Error(`format not marked: the volumes and the Lease have ${marks()}, and the cluster ${asked}`);
          return { [upgrades ? 'formats upgraded' : 'formats kept']: 1 };
        },
      };
    },
  };
}

/** Anything that is written unasked ends rolling back. A file that is ahead of its volume's mark is left unguarded. */
function checkNothingIsAhead(world: World, asked: number): void {
  const readable = world.machines.filter(({ disk }) => !disk.failing.read);
  const found = [world.image.format, ...Object.values(formatsInStore(world)), ...readable.map(markOfVolume)];
  if (found.some((format = FIRST_FORMAT) => format > asked)) throw new Error(`format rose unasked: there are ${found}`);
  for (const machine of readable) {
    const mark = markOfVolume(machine) ?? FIRST_FORMAT;
    if (formatsOfSealedFiles(machine).some((format) => format > mark))
      throw new Error(`format ahead of its mark: broker ${machine.id} has a file above format ${mark}`);
  }
}
