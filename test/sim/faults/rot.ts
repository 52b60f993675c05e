import { baseOffsetOf, batchBytesOf, hasValidCrc } from '../../../broker/protocol/records/batch-header.ts';
import type { Dice } from '../../world/dice.ts';
import type { Machine } from '../../world/machine.ts';
import type { World } from '../../world/world.ts';
import { segmentPaths } from '../stored-files.ts';

/** Damages batches on disk, and never the same one on two machines, so that each stays sound somewhere. */
export class Rot {
  readonly #struck = new Set<string>();

  /** Flips a byte of a batch, or zeroes that batch and a few after it. */
  strike(world: World, dice: Dice, machine: Machine, folder: string): void {
    const path = dice.pick(segmentPaths(machine, folder));
    const bytes = path === undefined ? undefined : machine.disk.readFile(path);
    if (bytes === undefined) return;
    const all = soundBatches(bytes);
    const first = dice.int(0, all.length - 1);
    const isPage = dice.chance(0.3);
    const batches = all.slice(first, first + (isPage ? dice.int(1, 4) : 1));
    const names = batches.map(({ at }) => `${folder} ${baseOffsetOf(bytes, at)}`);
    if (batches.length === 0 || names.some((name) => this.#struck.has(name))) return;
    for (const name of names) this.#struck.add(name);
    const [from, to] = [dice.int(batches[0].at, batches[0].end - 1), batches[batches.length - 1].end];
    world.trace(`${path} on ${machine.name} rots`, { from, to: isPage ? to : from + 1, names });
    if (isPage) machine.disk.zero(path, from, to);
    else machine.disk.corrupt(path, from);
  }
}

/** Up to the first damage. */
function soundBatches(bytes: Buffer): { at: number; end: number }[] {
  const batches = [];
  for (let at = 0; at + 61 <= bytes.length; at += batchBytesOf(bytes, at)) {
    const end = at + batchBytesOf(bytes, at);
    if (end < at + 61 || end > bytes.length || !hasValidCrc(bytes, at)) break;
    batches.push({ at, end });
  }
  return batches;
}
