import type { BrokerInfo } from '../../admin-api/contract.ts';
import type { BrokerMap } from '../../kube/broker-map.ts';
import { met, notReady, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';
import type { Serving } from './view.ts';

/** Whether one node or zone would take several replicas with it. Undefined while the brokers' release does not say. */
export function spreadVerdict(map: BrokerMap, { layout: { spread }, brokers }: Serving): Verdict | undefined {
  if (spread === undefined || brokers.some(({ node }) => node === undefined)) return undefined;
  const podsOf = (some: readonly BrokerInfo[]): string => listed(some.map(({ id }) => map.pod(id)));
  if (spread.sharingNode > 0) {
    const sharing = [...new Set(brokers.map(({ node }) => node))].flatMap((name) => {
      const there = brokers.filter(({ node }) => node === name);
      return there.length > 1 ? [`${name} runs ${podsOf(there)}`] : [];
    });
    const counts = `Partitions with several replicas on one node: ${spread.sharingNode}, with all on one: ${spread.onOneNode}.`;
    const remedy = 'They move apart once the brokers are on enough nodes.';
    return notReady('SharedNode', `${counts} The node ${listed(sharing)}. ${remedy}`);
  }
  const zoneless = brokers.filter(({ zone }) => zone === null);
  if (zoneless.length > 0 && zoneless.length < brokers.length) {
    const remedy = 'Label their nodes with topology.kubernetes.io/zone.';
    return notReady(
      'ZoneUnknown',
      `These brokers have no zone, and may be in another's: ${podsOf(zoneless)}. ${remedy}`,
    );
  }
  if (spread.sharingZone > 0) {
    const counts = `Partitions in fewer zones than they could be: ${spread.sharingZone}.`;
    return notReady('SharedZone', `${counts} Unless they are being moved, "kubectl tidemark rebalance" spreads them.`);
  }
  return met('Spread', "Each partition's replicas are on different nodes.");
}
