import { keptFromLastStart, settingsOfLastStart } from '../../broker/process/kept-settings.ts';
import { explainKept, keptBrokerSettings, lifetimeKeyOf, valuesOf } from '../../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import { brokerConfigFile } from '../../local/layout.ts';

/** Of the Clusters' settings and the last start's, those that decide how long records and offsets last. */
export function settingsToKeep(directory: string, given: ConfigValues, ofClusters: ConfigValues): ConfigValues {
  const file = brokerConfigFile(directory, 0);
  const [earlier, overridden] = [settingsOfLastStart(file), given].map(lifetimeKeysOf);
  // A Cluster that has lengthened a lifetime must be able to shorten it again.
  const rewritten = Object.entries(ofClusters).filter(([key]) => {
    const lifetimeKey = lifetimeKeyOf(key);
    return lifetimeKey !== undefined && earlier?.has(lifetimeKey) && !overridden?.has(lifetimeKey);
  });
  const declared = { ...Object.fromEntries(rewritten), ...valuesOf(keptBrokerSettings(ofClusters, given)) };
  const kept = keptFromLastStart(file, { ...given, ...declared });
  for (const setting of kept) console.error(`--set ${setting.key} is missing: ${explainKept(setting)}.`);
  return { ...declared, ...valuesOf(kept) };
}

function lifetimeKeysOf(settings: ConfigValues): Set<string | undefined> {
  return new Set(Object.keys(settings).map(lifetimeKeyOf));
}
