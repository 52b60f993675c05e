// A broker that is started without a setting must not delete what its last start would have kept.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { BrokerConfig } from '../settings/broker-config.ts';
import { ALL_BROKER_SETTINGS, STATIC_BROKER_SETTINGS } from '../settings/broker-settings.ts';
import { type KeptSetting, keptBrokerSettings, valuesOf } from '../settings/keeps-less.ts';
import { formatProperties, parseProperties } from '../settings/properties.ts';
import type { ConfigValues } from '../settings/setting.ts';
import { canonicalValues } from '../settings/setting.ts';
import { replaceFile } from '../store/adapters/file-store.ts';
import { readText } from './text-file.ts';

export function keptSettingsFile(config: BrokerConfig): string {
  return join(config['log.dirs'], 'kept.properties');
}

/** The settings in `file`, which an earlier start wrote, that `wanted` leaves out and that must stay. */
export function keptFromLastStart(file: string, wanted: ConfigValues): KeptSetting[] {
  return keptBrokerSettings(settingsOfLastStart(file), validOnes(wanted));
}

export function settingsOfLastStart(file: string): ConfigValues {
  return existsSync(file) ? validOnes(parseProperties(readText(file), file)) : {};
}

/** The defaults for topics need no record here, since they are part of the metadata. */
export async function recordKeptSettings(config: BrokerConfig): Promise<void> {
  const kept = keptBrokerSettings(config.explicit, {}).filter(({ key }) => key in STATIC_BROKER_SETTINGS);
  if (kept.length === 0) rmSync(keptSettingsFile(config), { force: true });
  else await replaceFile(keptSettingsFile(config), formatProperties(valuesOf(kept)), true);
}

/** As canonical text. A later release may have written settings that this one does not know. */
function validOnes(values: ConfigValues): ConfigValues {
  const outcomes = Object.entries(values).map(([key, text]) =>
    canonicalValues(ALL_BROKER_SETTINGS, 'broker setting', { [key]: text }),
  );
  return Object.fromEntries(outcomes.flatMap((outcome) => (outcome.ok ? Object.entries(outcome.value) : [])));
}
