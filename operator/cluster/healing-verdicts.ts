// What the controller does about brokers that stay down and volumes that fill. The messages leave out times and
// counts, which would have the status written at every look.
import type { BrokerInfo } from '../../admin-api/contract.ts';
import { DEFAULT_POOL } from '../../crds/cluster-pools.ts';
import type { BrokerMap } from '../../kube/broker-map.ts';
import { met, notReady, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';

export function rebuildVerdict(map: BrokerMap, brokers: readonly BrokerInfo[]): Verdict {
  const overdue = brokers.filter(({ down }) => down?.overdue);
  const holding = overdue.filter(({ replicas }) => replicas > 0);
  const stuck = holding.filter(({ down }) => down?.obstacle !== undefined && down.moving === 0);
  if (stuck.length > 0) {
    const cause = `${podsOf(map, stuck)} stayed down, and the replicas cannot be rebuilt elsewhere.`;
    return notReady('CannotRebuild', `${cause} ${stuck[0]?.down?.obstacle?.message}`);
  }
  if (holding.length > 0)
    return notReady('Rebuilding', `${podsOf(map, holding)} stayed down, so the replicas are being rebuilt elsewhere.`);
  if (overdue.length > 0)
    return met('Rebuilt', `${podsOf(map, overdue)} stayed down, and other brokers hold the replicas now.`);
  return met('NothingToRebuild', 'No broker has been down for broker.replace.after.ms.');
}

export function roomVerdict(map: BrokerMap, brokers: readonly BrokerInfo[]): Verdict {
  const filling = brokers.filter((broker) => broker.filling !== undefined);
  const stuck = filling.filter((broker) => broker.filling?.obstacle !== undefined && broker.filling.moving === 0);
  if (stuck.length > 0) {
    const cause = `The volume of ${podsOf(map, stuck)} is filling, and cannot shed replicas.`;
    const { pool } = map.place(stuck[0]?.id ?? 0);
    const size = pool === DEFAULT_POOL ? 'spec.storage.size' : `the storage.size of the pool ${pool}`;
    return notReady('CannotShed', `${cause} ${stuck[0]?.filling?.obstacle?.message} Raise ${size}.`);
  }
  if (filling.length > 0)
    return notReady(
      'Shedding',
      `The volume of ${podsOf(map, filling)} is filling, so replicas move to brokers with room.`,
    );
  return met('HasRoom', 'No volume is fuller than volume.shed.percent allows.');
}

function podsOf(map: BrokerMap, brokers: readonly BrokerInfo[]): string {
  return listed(brokers.map(({ id }) => map.pod(id)));
}
