import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Api } from '../../broker/protocol/codec/schema.ts';

const FOLDER = join(import.meta.dirname, '../../broker/protocol/messages');

const modules: object[] = await Promise.all(readdirSync(FOLDER).map((name) => import(join(FOLDER, name))));

/** Every message definition, found by its folder so that a new one cannot be left out. */
export const DEFINITIONS: readonly Api[] = modules
  .flatMap((module) => Object.values(module))
  .filter((exported) => typeof exported === 'object' && 'flexibleFrom' in exported);

export function versionsOf(api: Api, first = api.minVersion): number[] {
  return Array.from({ length: api.maxVersion - first + 1 }, (_, index) => first + index);
}
