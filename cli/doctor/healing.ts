// What the controller does, or cannot do, about a broker that stays down and a volume that fills.
import type { BrokerInfo } from '../../admin-api/contract.ts';
import type { Place } from '../connect/target.ts';
import { tidemark } from '../terminal/suggest.ts';
import { counted, duration, number, present } from '../terminal/text.ts';
import type { Facts } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';
import { poolPatch } from './pools.ts';

/** What is added to the finding about that broker or volume. */
type Healing = Pick<Finding, 'evidence' | 'remedies'>;

const NOTHING: Healing = { evidence: [], remedies: [] };

export function rebuilding(facts: Facts, { id, down, replicas }: BrokerInfo): Healing {
  if (down === undefined) return NOTHING;
  const { forMs, dueInMs, overdue, moving, obstacle } = down;
  const telling = (sentence: string, ...remedies: Remedy[]): Healing => ({
    // It is counted in steps, and stays at 0 until the first.
    evidence: present(forMs > 0 && `It has been down for at least ${duration(forMs / 1000)}.`, sentence),
    remedies,
  });
  if (replicas === 0) return overdue ? telling('Other brokers hold all its replicas now.') : NOTHING;
  if (dueInMs === undefined) return telling('Its replicas are not rebuilt, since broker.replace.after.ms is -1.');
  if (moving > 0) {
    const progress = `Its replicas are being rebuilt elsewhere: ${number(replicas)} left, ${number(moving)} under way.`;
    return telling(present(progress, obstacle?.message).join(' '), follow(facts.place));
  }
  if (obstacle !== undefined) {
    const remedies = overdue ? obstacleRemedies(facts, id, obstacle.reason) : [];
    return telling(`It cannot be replaced by other brokers. ${obstacle.message}`, ...remedies);
  }
  if (overdue) return telling('Its replicas are about to be rebuilt elsewhere.');
  return telling(`If it stays down, its replicas are rebuilt elsewhere in about ${duration(dueInMs / 1000)}.`);
}

export function shedding(facts: Facts, broker: BrokerInfo | undefined): Healing {
  if (broker?.filling === undefined) return NOTHING;
  const { moving, obstacle } = broker.filling;
  return {
    evidence: present(
      moving > 0 && `It is shedding ${counted(moving, 'replica')} to brokers with room.`,
      obstacle && `It cannot shed ${moving > 0 ? 'more' : 'replicas'}. ${obstacle.message}`,
    ),
    remedies: present(
      moving > 0 && follow(facts.place),
      ...(obstacle ? obstacleRemedies(facts, broker.id, obstacle.reason) : []),
    ),
  };
}

/** The moves that the findings about brokers and volumes tell of. */
export function healingMoves(brokers: readonly BrokerInfo[]): number {
  return brokers.reduce((sum, { down, filling }) => sum + (down?.moving ?? 0) + (filling?.moving ?? 0), 0);
}

function follow(place: Place): Remedy {
  return { advice: 'Follow the moves:', command: tidemark(place, 'reassign --status') };
}

/** The other obstacles go with the faults that have findings of their own. */
function obstacleRemedies(facts: Facts, id: number, reason: string): Remedy[] {
  const { place, layout, brokers } = facts;
  if (reason === 'older_release') return [{ advice: 'Or finish the upgrade, so that replicas can move.' }];
  if (!['no_broker', 'not_apart', 'no_room'].includes(reason)) return [];
  const advice = `Or add a broker${reason === 'not_apart' ? ' in the same zone, on a node of its own' : ''}, which can take the replicas`;
  if (place.kind !== 'kubernetes') return [{ advice: `${advice}.` }];
  // Some may have yet to join, and a count of those that have would shrink the cluster.
  const size = layout?.brokers ?? brokers.length;
  if (facts.kubernetes?.spec === undefined && layout?.members !== undefined)
    return [{ advice: `${advice}:`, command: `${place.kubectl} edit tmc/${place.cluster}` }];
  return [{ advice: `${advice}:`, command: poolPatch(facts, id, (count = size) => ({ brokers: count + 1 })) }];
}
