import { nearestName } from '../../settings/nearest-name.ts';
import type { ConfigValues } from '../../settings/setting.ts';
import { quoted } from '../../settings/setting.ts';
import { RequestError } from '../request-error.ts';

/** Unsetting a misspelt key would succeed, and change nothing. */
export function checkUnset(unset: readonly string[], config: ConfigValues, known: readonly string[]): void {
  for (const key of unset) {
    if (Object.hasOwn(config, key)) throw new RequestError('INVALID_REQUEST', `${quoted(key)} is both set and unset.`);
    if (known.includes(key)) continue;
    const message = `Cannot unset ${quoted(key)}. The nearest valid name is ${nearestName(key, known)}.`;
    throw new RequestError('INVALID_CONFIG', message);
  }
}
