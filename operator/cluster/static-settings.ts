// The settings that brokers read as they start are part of their Pods, so the default pool's StatefulSet, which
// every Cluster has, tells which are in force.
import { isDeepStrictEqual } from 'node:util';
import type { V1PodSpec, V1StatefulSet } from '@kubernetes/client-node';
import { settingsOfKind } from '../../apply/broker-settings.ts';
import { brokerSettingChanges, keptProblem } from '../../apply/setting-changes.ts';
import { keptBrokerSettings, valuesOf } from '../../broker/settings/keeps-less.ts';
import { parseAssignment } from '../../broker/settings/properties.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { Problem } from '../../crds/problems.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { changeNotice, recordEvent } from '../runtime/events.ts';
import { type Applied, applyCluster } from './apply.ts';
import type { DesiredCluster } from './plan.ts';

/** As `applyCluster`, except that a setting which the spec leaves out stays if its reset would keep less. */
export async function applyKeepingSettings(
  context: Context,
  cluster: ClusterObject,
  desired: DesiredCluster,
): Promise<Applied & { readonly kept: readonly Problem[] }> {
  const before = await settingsInForce(context, cluster);
  const kept = keptBrokerSettings(before ?? {}, desired.settings);
  const settings = { ...desired.settings, ...valuesOf(kept) };
  const applied = await applyCluster(context, { ...desired, settings });
  const changes = before === undefined ? [] : brokerSettingChanges(before, settingsOfKind('static', settings));
  // The StatefulSet is not written while it is being replaced.
  if (changes.length > 0 && !isDeepStrictEqual(before, await settingsInForce(context, cluster))) {
    for (const change of changes) await recordEvent(context, 'Cluster', cluster, changeNotice(change));
  }
  return { ...applied, kept: kept.map(keptProblem) };
}

/** Read afresh, since a cache that lags could miss a setting. While the StatefulSet is replaced, its Pods tell. */
async function settingsInForce(
  { api, caches }: Context,
  { metadata }: ClusterObject,
): Promise<ConfigValues | undefined> {
  const statefulSet = await api.get<V1StatefulSet>('StatefulSet', metadata);
  const pod = statefulSet?.spec?.template.spec ?? caches.podsOf(metadata)[0]?.spec;
  // Pods of release 0.1.0 also name the log level.
  return pod && settingsOfKind('static', settingsOf(pod));
}

function settingsOf({ containers }: V1PodSpec): ConfigValues {
  const words = containers.find(({ name }) => name === 'broker')?.command ?? [];
  const assignments = words.filter((word, at) => words[at - 1] === '--set' && /^[\w.-]+=.*$/.test(word));
  return Object.fromEntries(assignments.map((word) => parseAssignment(word.split('$$').join('$'), '--set')));
}
