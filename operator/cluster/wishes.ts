import { isDeepStrictEqual } from 'node:util';
import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import type { ChangeLayout } from '../../admin-api/contract.ts';
import { settingsOfKind } from '../../apply/broker-settings.ts';
import { brokerSettingChanges, keptProblem } from '../../apply/setting-changes.ts';
import { keptBrokerSettings, valuesOf } from '../../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import type { Problem } from '../../crds/problems.ts';
import type { TopicObject } from '../caches.ts';
import { topicsInTheWay } from './size.ts';
import type { ClusterView, Serving } from './view.ts';

export interface Wishes {
  readonly spec: ClusterSpec;
  readonly settings: ConfigValues;
  readonly topics: readonly TopicObject[];
  /** Is told of each setting as soon as it has changed, with the old and the new value. */
  readonly onChange: (sentence: string) => Promise<void>;
}

export interface Granted {
  readonly view: ClusterView;
  /** Changes that are held back. The rest of the spec is applied. */
  readonly refused: readonly Problem[];
  /** The defaults for topics that the spec leaves out and that stay all the same. */
  readonly kept?: readonly Problem[];
}

/**
 * Tells the brokers their number, demotions and dynamic settings, each by itself so that a refusal stops no other.
 * They keep these in their metadata and do the work, whether the operator runs or not.
 */
export async function sendWishes(admin: AdminClient, wishes: Wishes, view: Serving): Promise<Granted> {
  const { spec } = wishes;
  const refused: Problem[] = [];
  let { layout } = view;
  const send = async (field: keyof ClusterSpec, call: () => Promise<unknown>): Promise<void> => {
    try {
      await call();
    } catch (error) {
      if (!(error instanceof AdminError && error.status === 400)) throw error;
      refused.push({ field: `spec.${field}`, value: spec[field], remedy: error.message });
    }
  };
  const change = async (request: ChangeLayout): Promise<void> => {
    layout = await admin.changeLayout(request);
  };

  const wanted = settingsOfKind('dynamic', wishes.settings);
  const kept = keptBrokerSettings(view.config, wanted);
  const config = { ...wanted, ...valuesOf(kept) };
  if (!isDeepStrictEqual(config, { ...view.config })) {
    await send('config', async () => {
      await admin.replaceConfig(config);
      for (const sentence of brokerSettingChanges(view.config, config)) await wishes.onChange(sentence);
    });
  }
  const demoted = [...new Set(spec.demotedBrokers)].sort((a, b) => a - b);
  if (!isDeepStrictEqual(demoted, layout.demoted)) await send('demotedBrokers', () => change({ demoted }));
  if (layout.brokers !== spec.brokers) {
    const obstacle = topicsInTheWay(spec.brokers, view, wishes.topics);
    if (obstacle === undefined) await send('brokers', () => change({ brokers: spec.brokers }));
    else refused.push(obstacle);
  }
  return { view: { ...view, layout }, refused, kept: kept.map(keptProblem) };
}

/** A change of nothing passes through the controller, and is answered only once this broker has all that it had. */
export async function confirmLayout(admin: AdminClient, view: Serving): Promise<Granted> {
  const layout = await admin.changeLayout({});
  return { view: { ...view, layout, info: await admin.cluster() }, refused: [] };
}
