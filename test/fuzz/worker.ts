// Runs cases on a thread of its own, so that one which hangs can be ended and named.
import { getHeapStatistics } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { Dice } from '../world/dice.ts';
import type { Target } from './case.ts';
import { logFiles, metadataCopies } from './files.ts';
import type { Job, Tally } from './fuzz.ts';
import { batches, compression, internalRecords, markers, messageSets } from './records.ts';
import { frames, logins, messages, peerFetches } from './wire.ts';

/** No input is above a megabyte. */
const MAX_GROWTH_BYTES = 24 * 1024 * 1024;

/** With its share of every hundred cases. */
const TARGETS: [Target, number][] = [
  [frames, 6],
  [messages, 34],
  [logins, 6],
  [peerFetches, 5],
  [batches, 20],
  [messageSets, 7],
  [compression, 8],
  [markers, 4],
  [internalRecords, 6],
  [logFiles, 2],
  [metadataCopies, 2],
];
const ROTA = TARGETS.flatMap(([target, share]) => Array<Target>(share).fill(target));

function usedBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

const { seed, first, cases, progress, plant } = workerData as Job & { progress: Int32Array };
if (plant !== undefined) await import(plant);
const tally: Tally = {};
for (let index = first; index < first + cases; index++) {
  Atomics.store(progress, 0, index);
  const target = ROTA[index % ROTA.length];
  const before = usedBytes();
  // Twice through the dice, whose neighbouring seeds give the same numbers one step apart.
  const verdict = await target(new Dice(new Dice(new Dice(seed).int(0, 2 ** 31) + index).int(0, 2 ** 32 - 1)));
  const grownBytes = usedBytes() - before;
  if (grownBytes > MAX_GROWTH_BYTES) throw new Error(`${target.name} allocated ${grownBytes} bytes`);
  tally[target.name] ??= { accepted: 0, refused: 0 };
  tally[target.name][verdict]++;
}
parentPort?.postMessage(tally);
