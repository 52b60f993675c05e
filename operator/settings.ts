import type { ConfigValues } from '../broker/metadata/image.ts';
import type { Outcome } from '../broker/protocol/error-codes.ts';
import { type Checked, fieldPath, type Problem } from '../crds/problems.ts';

/** Gives a resource's `spec.config` as canonical text, or a problem for each setting that is wrong. */
export function checkSettings(
  config: Readonly<Record<string, string | number | boolean>>,
  validate: (values: ConfigValues) => Outcome<ConfigValues>,
): Checked<ConfigValues> {
  const canonical: Record<string, string> = {};
  const problems: Problem[] = [];
  for (const [key, value] of Object.entries(config)) {
    const outcome = validate({ [key]: settingText(value) });
    if (outcome.ok) Object.assign(canonical, outcome.value);
    else problems.push({ field: fieldPath(['spec', 'config', key]), value, remedy: outcome.message });
  }
  return problems.length === 0 ? { ok: true, value: canonical } : { ok: false, problems };
}

function settingText(value: string | number | boolean): string {
  // Kafka's "no limit", 2^63 - 1, is rounded up when it is read from JSON or YAML.
  return value === 2 ** 63 ? String(2n ** 63n - 1n) : String(value);
}
