import { settingsOfKind } from '../../../apply/broker-settings.ts';
import { amountOf } from '../../../apply/quantities.ts';
import { brokerSettingDifferences, keptProblem, topicSettingDifferences } from '../../../apply/setting-changes.ts';
import { validSettings } from '../../../apply/settings.ts';
import { isInternalTopic } from '../../../broker/metadata/topic-names.ts';
import { topicDefaultsOf } from '../../../broker/settings/broker-config.ts';
import { ALL_BROKER_SETTINGS } from '../../../broker/settings/broker-settings.ts';
import { brokerDefault, keepsLess, keptBrokerSettings, valuesOf } from '../../../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import { membersProblem } from '../../../crds/cluster-pools.ts';
import type { Problem } from '../../../crds/problems.ts';
import { listed } from '../../terminal/text.ts';
import { listenerDifferences } from './compare-listeners.ts';
import { brokerChanges, poolDifferences } from './compare-pools.ts';
import { type Comparison, type Difference, fieldDifferences, withEffects } from './differences.ts';
import type { LiveCluster } from './live.ts';

export interface ClusterComparison extends Comparison {
  /** Those that topics would have afterwards. */
  readonly defaults: ConfigValues;
}

const RESTART = 'The brokers restart, one at a time.';
const PART_OF_PODS = /^(image|resources|pod|authentication|tls$|external$)/;
const OFFSET_LIFETIME = 'offsets.retention.minutes';

/** `declaredTopics` are judged against the Cluster by their own resources. */
export function compareCluster(
  spec: ClusterSpec,
  live: LiveCluster,
  declaredTopics: ReadonlySet<string>,
): ClusterComparison {
  const wanted = validSettings(ALL_BROKER_SETTINGS, spec.config);
  const stored = live.kubernetes?.spec;
  if (live.kubernetes === undefined || stored === undefined) {
    // Of a Cluster's spec, only what it gives to topics can be read from the brokers.
    const defaults = { ...live.defaults, ...topicDefaultsOf(wanted) };
    const differences = topicSettingDifferences(live.defaults, defaults, {});
    return {
      isNew: false,
      differences: differences.map((each) => ({ ...each, field: `default ${each.field}` })),
      problems: [],
      defaults,
    };
  }
  const before = { ...settingsOfKind('static', validSettings(ALL_BROKER_SETTINGS, stored.config)), ...live.config };
  const kept = keptBrokerSettings(before, wanted);
  const after = { ...wanted, ...valuesOf(kept) };
  const ofSettings = brokerSettingDifferences(before, after).map((each) => ({
    ...each,
    effect: settingEffect(each.field, before, after),
  }));
  const { members, differences: ofBrokers } = brokerChanges(spec, live.kubernetes, live);
  return {
    isNew: false,
    differences: [
      ...specDifferences(stored, spec),
      ...listenerDifferences(stored, spec, RESTART),
      ...poolDifferences(stored, spec),
      ...ofSettings,
      ...ofBrokers,
    ],
    problems: [...kept.map(keptProblem), ...tooFewBrokers(spec, members, live, declaredTopics)],
    defaults: topicDefaultsOf(after),
  };
}

function settingEffect(key: string, before: ConfigValues, after: ConfigValues): string | undefined {
  if (!(key in settingsOfKind('static', { [key]: '' }))) return undefined;
  const [was = '', is = ''] = [before, after].map((values) => values[key] ?? brokerDefault(key));
  return key === OFFSET_LIFETIME && keepsLess(key, was, is)
    ? `Idle groups lose their offsets sooner. ${RESTART}`
    : RESTART;
}

function specDifferences(before: ClusterSpec, after: ClusterSpec): Difference[] {
  const differences = fieldDifferences(
    { ...before, config: undefined, pools: undefined, listeners: undefined },
    { ...after, config: undefined, pools: undefined, listeners: undefined },
  );
  return withEffects(
    differences.map((each) => (PART_OF_PODS.test(each.field) ? { ...each, effect: RESTART } : each)),
    {
      'storage.size':
        amountOf(after.storage.size) < amountOf(before.storage.size) && 'Volumes that exist do not shrink.',
      format: after.format !== undefined && 'An upgrade of the format cannot be rolled back.',
      deletionPolicy: after.deletionPolicy === 'Delete' && 'Deleting the resource then deletes all its data.',
      authentication: after.authentication === 'None' && `Every client may then do everything. ${RESTART}`,
    },
  );
}

function tooFewBrokers(
  spec: ClusterSpec,
  brokers: number,
  live: LiveCluster,
  declaredTopics: ReadonlySet<string>,
): Problem[] {
  const tooWide = [...live.topics.values()]
    .filter(({ name, maxReplicas }) => maxReplicas > brokers && !isInternalTopic(name) && !declaredTopics.has(name))
    .map(({ name, maxReplicas }) => `${name} has ${maxReplicas}`);
  const remedy = `that leaves too few brokers for every topic's replicas: ${listed(tooWide)}. Lower their replicas first`;
  return tooWide.length === 0 ? [] : [membersProblem(spec, remedy)];
}
