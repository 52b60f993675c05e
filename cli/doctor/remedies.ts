// Remedies that several findings share.
import { brokerConfigFile } from '../../local/layout.ts';
import type { Place } from '../connect/target.ts';
import { shellWord, tidemark } from '../terminal/suggest.ts';
import type { Facts, Report } from './facts.ts';
import type { Remedy } from './finding.ts';
import { poolPatch } from './pools.ts';

export function startRemedy(place: Place, id: number): Remedy {
  if (place.kind === 'remote') return { advice: 'Start it again. It catches up by itself.' };
  if (place.kind === 'kubernetes') {
    return {
      advice: 'See why its Pod does not run:',
      command: `${place.kubectl} describe pod ${place.podOf(id)}`,
    };
  }
  const command = `tidemark broker --config ${shellWord(brokerConfigFile(place.directory, id))}`;
  return { advice: 'Resume its process if that is suspended, or start it again:', command };
}

export function logsRemedy(place: Place, id: number): Remedy {
  if (place.kind !== 'kubernetes') return { advice: `Read the log of broker ${id}.` };
  return { advice: 'Read its log:', command: `${place.kubectl} logs ${place.podOf(id)} --tail 50` };
}

export function spaceRemedies(facts: Facts, id: number, { sizeBytes }: Report['disk']): Remedy[] {
  const { place } = facts;
  const shorten = {
    advice: 'Or keep fewer records, which deletes the oldest:',
    command: tidemark(place, 'topics alter <topic> --set retention.bytes=<bytes>'),
  };
  if (place.kind !== 'kubernetes')
    return [{ advice: 'Free space on its volume, or grow it. No restart is needed.' }, shorten];
  const size = sizeBytes === null ? '<size>' : `${Math.ceil((1.5 * sizeBytes) / 2 ** 30)}Gi`;
  return [{ advice: 'Grow the volumes:', command: poolPatch(facts, id, () => ({ storage: { size } })) }, shorten];
}
