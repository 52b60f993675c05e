// Groups' offsets and transactions exist nowhere but in the internal topics, so nothing may make those lose a record.
import { ErrorCode, type Refusal, refuse } from '../protocol/error-codes.ts';
import { keepsLess, topicDefault } from '../settings/keeps-less.ts';
import type { ConfigValues } from '../settings/setting.ts';
import { invalidConfig } from '../settings/setting.ts';
import { isInternalTopic } from './topic-names.ts';

/** What must be in force, whatever the cluster's defaults are. */
const REQUIRED: ConfigValues = { 'cleanup.policy': 'compact', 'unclean.leader.election.enable': 'false' };

/** No setting of the topic's own may keep less than these. */
const LEAST_KEPT: ConfigValues = {
  ...REQUIRED,
  'retention.ms': '-1',
  'retention.bytes': '-1',
  'delete.retention.ms': '86400000',
};

export function checkDeletable(name: string): Refusal | undefined {
  if (!isInternalTopic(name)) return undefined;
  return refuse(ErrorCode.INVALID_TOPIC_EXCEPTION, `${describeInternalTopic(name)}, so it cannot be deleted.`);
}

/** Judges only what changes from `before` to `after`, which are canonical. */
export function checkInternalConfig(name: string, before: ConfigValues, after: ConfigValues): Refusal | undefined {
  if (!isInternalTopic(name)) return undefined;
  for (const [key, least] of Object.entries(LEAST_KEPT)) {
    const value = after[key];
    if (value === undefined || value === before[key] || !keepsLess(key, least, value)) continue;
    return invalidConfig(
      `${describeInternalTopic(name)}, so it cannot have ${key}=${value}, which keeps less than ${least}.`,
    );
  }
  const isDropped = 'cleanup.policy' in before && !('cleanup.policy' in after);
  return isDropped
    ? invalidConfig(`${describeInternalTopic(name)}, so it must keep cleanup.policy=compact.`)
    : undefined;
}

/** The topic's own settings, and for an internal one also those that shield it from the cluster's `defaults`. */
export function withRequiredSettings(name: string, config: ConfigValues, defaults: ConfigValues): ConfigValues {
  if (!isInternalTopic(name)) return config;
  const unmet = Object.entries(REQUIRED).filter(([key, required]) =>
    keepsLess(key, required, config[key] ?? topicDefault(key, defaults) ?? required),
  );
  return { ...config, ...Object.fromEntries(unmet) };
}

export function describeInternalTopic(name: string): string {
  return `${name} is an internal topic, which holds the state of ${name.includes('transaction') ? 'transactions' : 'groups'}`;
}
