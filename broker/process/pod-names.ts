import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { POD_NAMES_FILE, parseProperties } from '../settings/properties.ts';
import type { ConfigValues } from '../settings/setting.ts';
import { readText } from './text-file.ts';

/** By broker id, from the file that the operator puts beside the configuration. Undefined without pools. */
export function readPodNames(configFile: string): ConfigValues | undefined {
  const path = join(dirname(configFile), POD_NAMES_FILE);
  return existsSync(path) ? parseProperties(readText(path), path) : undefined;
}
