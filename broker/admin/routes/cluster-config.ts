import type { ChangeConfig, ClusterConfig } from '../../../admin-api/contract.ts';
import { ALL_BROKERS, validateDynamicBrokerConfig } from '../../settings/broker-config.ts';
import { CLUSTER_WIDE_KEYS } from '../../settings/broker-settings.ts';
import { keptBrokerSettings } from '../../settings/keeps-less.ts';
import { RequestError } from '../request-error.ts';
import type { ChangeContext, RouteContext } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage } from './lookups.ts';
import { checkUnset } from './named-settings.ts';

/** Without the throttle rates, which reassignment tools set and clear. */
export function describeClusterConfig(broker: RouteContext): ClusterConfig {
  const values = Object.entries(currentImage(broker).brokerConfigs.get(ALL_BROKERS) ?? {});
  return { config: Object.fromEntries(values.filter(([key]) => CLUSTER_WIDE_KEYS.includes(key))) };
}

export async function changeClusterConfig(broker: ChangeContext, change: ChangeConfig): Promise<ClusterConfig> {
  const { config = {}, unset = [] } = change;
  currentImage(broker);
  checkUnset(unset, config, CLUSTER_WIDE_KEYS);
  await ask(broker, 'configureBrokers', [{ brokerId: ALL_BROKERS, config, unset }]);
  return describeClusterConfig(broker);
}

/** Resets what is left out, except where that would keep less. The answer shows what has stayed. */
export async function replaceClusterConfig(broker: ChangeContext, { config }: ClusterConfig): Promise<ClusterConfig> {
  const present = describeClusterConfig(broker).config;
  const wanted = validateDynamicBrokerConfig(config, ALL_BROKERS);
  if (!wanted.ok) throw RequestError.of(wanted);
  const kept = keptBrokerSettings(present, wanted.value, broker.config.explicit).map(({ key }) => key);
  const unset = Object.keys(present).filter((key) => !(key in wanted.value || kept.includes(key)));
  return changeClusterConfig(broker, { config: wanted.value, unset });
}
