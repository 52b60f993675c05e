import { isDeepStrictEqual } from 'node:util';
import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import type { ChangeLayout } from '../../admin-api/contract.ts';
import { settingsOfKind } from '../../apply/broker-settings.ts';
import { brokerSettingChanges, keptProblem } from '../../apply/setting-changes.ts';
import { keptBrokerSettings, valuesOf } from '../../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import { membersProblem } from '../../crds/cluster-pools.ts';
import type { Problem } from '../../crds/problems.ts';
import type { ClusterObject, TopicObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { planMembers } from './pools/members.ts';
import type { ClusterView, Serving } from './view.ts';

/** The parts of a spec that the brokers keep in their metadata. */
export interface DesiredMetadata {
  readonly spec: ClusterSpec;
  readonly settings: ConfigValues;
  /** The ids of the brokers that are to hold the replicas. */
  readonly members: readonly number[];
  readonly topics: readonly TopicObject[];
  /** Is told of each setting as soon as it has changed, with the old and the new value. */
  readonly onChange: (sentence: string) => Promise<void>;
}

export interface SyncResult {
  readonly view: ClusterView;
  /** Changes that are held back. The rest of the spec is applied. */
  readonly refused: readonly Problem[];
  /** The defaults for topics that the spec leaves out and that stay all the same. */
  readonly kept?: readonly Problem[];
  /** The brokers that must be up before the others are emptied. */
  readonly awaited?: readonly number[];
}

/**
 * Tells the brokers their members, demotions and dynamic settings, each by itself so that a refusal stops no other.
 * They keep these in their metadata and do the work, whether the operator runs or not.
 */
export async function syncMetadata(admin: AdminClient, desired: DesiredMetadata, view: Serving): Promise<SyncResult> {
  const { spec } = desired;
  const refused: Problem[] = [];
  let { layout } = view;
  const send = async (field: keyof ClusterSpec | 'members', call: () => Promise<unknown>): Promise<void> => {
    try {
      await call();
    } catch (error) {
      if (!(error instanceof AdminError && error.status === 400)) throw error;
      const remedy = error.message;
      refused.push(
        field === 'members' ? membersProblem(spec, remedy) : { field: `spec.${field}`, value: spec[field], remedy },
      );
    }
  };
  const change = async (request: ChangeLayout): Promise<void> => {
    layout = await admin.changeLayout(request);
  };

  const wanted = settingsOfKind('dynamic', desired.settings);
  const kept = keptBrokerSettings(view.config, wanted);
  const config = { ...wanted, ...valuesOf(kept) };
  if (!isDeepStrictEqual(config, { ...view.config })) {
    await send('config', async () => {
      await admin.replaceConfig(config);
      for (const sentence of brokerSettingChanges(view.config, config)) await desired.onChange(sentence);
    });
  }
  const demoted = [...new Set(spec.demotedBrokers)].sort((a, b) => a - b);
  if (!isDeepStrictEqual(demoted, layout.demoted)) await send('demotedBrokers', () => change({ demoted }));
  const { autoBalance } = spec;
  if (autoBalance !== undefined && autoBalance !== (layout.autoBalance ?? false)) {
    await send('autoBalance', () => change({ autoBalance }));
  }
  const next = planMembers(desired.members, view, desired.topics);
  if (next.step === 'tell') await send('members', () => change(next.change));
  if (next.step === 'refuse') refused.push(membersProblem(spec, next.remedy));
  const awaited = next.step === 'wait' ? next.awaited : [];
  return { view: { ...view, layout }, refused, kept: kept.map(keptProblem), awaited };
}

/** An empty change goes to the controller, and is answered only once this broker's metadata is as new as that one's. */
export async function confirmLayout(admin: AdminClient, view: Serving): Promise<SyncResult> {
  const layout = await admin.changeLayout({});
  return { view: { ...view, layout, info: await admin.cluster() }, refused: [] };
}

/** If the brokers cannot be told, the objects are still applied: more brokers or another image may be the cure. */
export async function tellBrokers(
  { admins }: Context,
  { metadata }: ClusterObject,
  view: ClusterView,
  tell: (admin: AdminClient, view: Serving) => Promise<SyncResult>,
): Promise<SyncResult> {
  try {
    return view.serving ? await admins.call(metadata, (admin) => tell(admin, view)) : { view, refused: [] };
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    return { view: { serving: false, error: error.message, answers: view.serving ? [view.info] : [] }, refused: [] };
  }
}
