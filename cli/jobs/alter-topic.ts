import type { TopicInfo, UpdateTopic } from '../../admin-api/contract.ts';
import { sendUpdate } from '../../admin-api/update-topic.ts';
import { checkInternalConfig } from '../../broker/metadata/internal-topics.ts';
import { topicDefault } from '../../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import { validateTopicConfig } from '../../broker/settings/topic-config.ts';
import { ALL_TOPIC_SETTINGS } from '../../broker/settings/topic-settings.ts';
import { plainValues, unitHint } from '../../broker/settings/units.ts';
import type { Session } from '../connect/session.ts';
import { recordsAtStake, type Stake } from './records-at-stake.ts';
import { sameTopic } from './same-topic.ts';
import { settingSlips } from './topic-slips.ts';

export type Alteration = Pick<UpdateTopic, 'partitions' | 'replicas' | 'config' | 'unset'>;

/** Canonical text. It is null for a default that is no fixed value, or that the broker does not tell. */
export interface Value {
  readonly text: string | null;
  readonly isDefault: boolean;
}

export interface Change {
  /** A setting, `partitions` or `replicas`. */
  readonly key: string;
  readonly before: Value;
  readonly after: Value;
}

export interface AlterPlan {
  readonly topic: TopicInfo;
  readonly update: Alteration;
  readonly changes: readonly Change[];
  readonly stake: Stake | null;
  readonly warnings: readonly string[];
}

export async function planAlteration(session: Session, name: string, asked: Alteration): Promise<AlterPlan> {
  const topic = await session.topic(name);
  const stray = asked.unset?.find((key) => !Object.hasOwn(topic.config, key));
  if (stray !== undefined) throw new Error(`Topic ${name} does not set ${stray}.`);
  if ((asked.partitions ?? topic.partitions) < topic.partitions) {
    throw new Error(`Topic ${name} has ${topic.partitions} partitions, and their number can only grow.`);
  }
  const config = asked.config && canonicalSettings(asked.config);
  const unset = asked.unset?.filter((key) => config?.[key] === undefined);
  const kept = Object.entries(topic.config).filter(([key]) => !unset?.includes(key));
  const after = { ...Object.fromEntries(kept), ...config };
  const refusal = checkInternalConfig(name, topic.config, after);
  if (refusal !== undefined) throw new Error(refusal.message);
  const { defaults, partitions } = topic;
  // A broker of release 0.1.0 does not tell its defaults, which may keep records for good.
  const before = { ...(defaults ?? ('retention.ms' in after && { 'retention.ms': '-1' })), ...topic.config };
  const stake = await recordsAtStake(session, name, before, { ...defaults, ...after });
  const changes = changesOf(topic, {
    partitions: asked.partitions ?? partitions,
    replicas: asked.replicas,
    config: after,
  });
  const warnings = settingSlips(asked.config ?? {}, after, asked.replicas ?? topic.wantedReplicas ?? topic.replicas);
  return { topic, update: { ...asked, config, unset }, changes, stake: stake ?? null, warnings };
}

export async function applyAlteration(session: Session, { topic, update, stake }: AlterPlan): Promise<TopicInfo> {
  const present = stake === null ? topic : await sameTopic(session, topic.name, topic.id);
  return sendUpdate(session.admin, present, update);
}

/** As they are typed, times and sizes may have units. */
export function canonicalSettings(typed: ConfigValues): ConfigValues {
  const checked = validateTopicConfig(plainValues(ALL_TOPIC_SETTINGS, typed));
  if (checked.ok) return checked.value;
  const key = Object.keys(typed).find((each) => checked.message.includes(` for ${each}: expected a`));
  throw new Error(
    checked.message + (key !== undefined && checked.message.includes('whole number') ? unitHint(key) : ''),
  );
}

function changesOf(
  topic: TopicInfo,
  after: { partitions: number; replicas?: number | undefined; config: ConfigValues },
): Change[] {
  const given = (value: string | number): Value => ({ text: String(value), isDefault: false });
  const valueIn = (config: ConfigValues, key: string): Value =>
    config[key] === undefined
      ? { text: (topic.defaults && topicDefault(key, topic.defaults)) ?? null, isDefault: true }
      : given(config[key]);
  const { replicas, maxReplicas, wantedReplicas } = topic;
  const factor = wantedReplicas ?? (replicas === maxReplicas ? replicas : `${replicas}-${maxReplicas}`);
  const keys = Object.keys({ ...topic.config, ...after.config }).sort();
  return [
    { key: 'partitions', before: given(topic.partitions), after: given(after.partitions) },
    { key: 'replicas', before: given(factor), after: given(after.replicas ?? factor) },
    ...keys.map((key) => ({ key, before: valueIn(topic.config, key), after: valueIn(after.config, key) })),
  ].filter(({ before, after }) => before.text !== after.text || before.isDefault !== after.isDefault);
}
