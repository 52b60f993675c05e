import { AdminError } from '../../admin-api/client.ts';
import { FIRST_FORMAT } from '../../broker/protocol/formats.ts';
import { describeProblems } from '../../crds/problems.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { recordEvent } from '../runtime/events.ts';
import { notReady, underway, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';
import type { Serving } from './view.ts';

/**
 * Raises the cluster's format to `spec.format`. Undefined if it has that, or a later one. Call it only while every Pod
 * runs the current spec, since a roll that is still to come may be one to an earlier release.
 */
export async function advanceFormat(
  context: Context,
  cluster: ClusterObject,
  view: Serving,
): Promise<Verdict | undefined> {
  const { metadata, spec } = cluster;
  const { format: wanted = FIRST_FORMAT } = spec;
  const { format: present = FIRST_FORMAT } = view.info;
  if (wanted <= present) return undefined;
  const refused = (remedy: string): Verdict =>
    notReady('Refused', describeProblems([{ field: 'spec.format', value: wanted, remedy }]));
  if (view.info.format === undefined) {
    const map = context.caches.brokerMapOf(cluster);
    const pods = listed(view.brokers.map(({ id }) => map.pod(id)));
    return refused(`the image of ${pods} is release 0.1.0, which reads only format 1. Set a later spec.image`);
  }
  try {
    await context.admins.call(metadata, (admin) => admin.upgradeFormat(wanted));
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    if (error.status === 400) return refused(error.message);
    return underway('UpgradingFormat', `Waiting for a broker to answer (${error.message}).`);
  }
  const message = `Upgraded the format from ${present} to ${wanted}. Releases that do not read it can no longer run here.`;
  await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'FormatUpgraded', message });
  return underway('UpgradingFormat', message);
}
