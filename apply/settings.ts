import type { OrRefusal } from '../broker/protocol/error-codes.ts';
import type { ConfigValues } from '../broker/settings/setting.ts';
import { type Checked, fieldPath, type Problem } from '../crds/problems.ts';
import { plainNumber, unitExample } from './units.ts';

/** Gives a resource's `spec.config` as canonical text, or a problem for each setting that is wrong. */
export function checkSettings(
  config: Readonly<Record<string, string | number | boolean>>,
  validate: (values: ConfigValues) => OrRefusal<ConfigValues>,
): Checked<ConfigValues> {
  const canonical: Record<string, string> = {};
  const problems: Problem[] = [];
  for (const [key, value] of Object.entries(config)) {
    const literal = validate({ [key]: String(value) });
    const plain = literal.ok ? undefined : plainNumber(key, String(value).trim());
    const outcome = plain === undefined ? literal : validate({ [key]: plain });
    if (outcome.ok) Object.assign(canonical, outcome.value);
    else
      problems.push({
        field: fieldPath(['spec', 'config', key]),
        value,
        remedy: outcome.message + unitHint(key, outcome.message),
      });
  }
  return problems.length === 0 ? { ok: true, value: canonical } : { ok: false, problems };
}

function unitHint(key: string, complaint: string): string {
  const example = unitExample(key);
  return example !== undefined && complaint.includes('whole number') ? ` It may have a unit, as in ${example}.` : '';
}
