import { existsSync } from 'node:fs';
import { ALL_BROKER_SETTINGS } from '../../broker/metadata/catalogue/broker-settings.ts';
import { canonicalValues } from '../../broker/metadata/catalogue/setting.ts';
import type { ConfigValues } from '../../broker/metadata/image.ts';
import { type KeptSetting, keptBrokerSettings } from '../../broker/metadata/keeps-less.ts';
import { parseProperties } from '../../broker/process/properties.ts';
import { readText } from '../../broker/process/text-file.ts';

/** The settings of the last start, which wrote `configFile`, that `wanted` leaves out and that must stay. */
export function keptFromLastStart(configFile: string, wanted: ConfigValues): KeptSetting[] {
  if (!existsSync(configFile)) return [];
  const last = parseProperties(readText(configFile), configFile);
  return keptBrokerSettings(validOnes(last), validOnes(wanted));
}

/** As canonical text. The file may have been edited, or written by a release that knows more settings. */
function validOnes(values: ConfigValues): ConfigValues {
  const each = Object.entries(values).map(([key, text]) =>
    canonicalValues(ALL_BROKER_SETTINGS, 'broker setting', { [key]: text }),
  );
  return Object.fromEntries(each.flatMap((outcome) => (outcome.ok ? Object.entries(outcome.value) : [])));
}
