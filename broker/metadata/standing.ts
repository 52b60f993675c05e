// What a broker may do in its cluster. Elections, ISR changes, placement, the balancer, the Lease, the admin API and
// the doctor all ask here, so a new reason to hold a broker back is a field of `BrokerStatus` and a case of `standingFor`.
import { probationOf } from './ailment.ts';
import type { Absence, FillingVolume } from './healing.ts';
import type { ClusterImage } from './image.ts';
import { isMember } from './members.ts';
import type { Probation } from './probation.ts';

/** The part of the metadata that a standing depends on. */
export type BrokersImage = Pick<ClusterImage, 'brokers' | 'layout'>;

/** The facts about a broker that decide its standing. The admin API reports them under the same names. */
export interface BrokerStatus {
  readonly state: 'active' | 'shuttingDown' | 'fenced';
  readonly demoted: boolean;
  /** The cluster is to go on without it. */
  readonly leaving: boolean;
  readonly probation?: Probation | undefined;
  readonly down?: Pick<Absence, 'forMs' | 'overdue' | 'lacksRoom'> | undefined;
  readonly filling?: FillingVolume | undefined;
}

export interface Standing {
  readonly mayLead: boolean;
  /** It leads only the partitions that no other in-sync replica can lead. */
  readonly yieldsLeadership: boolean;
  /** It is the controller only while no other broker can be. Any broker may be, or a cluster could not start. */
  readonly yieldsControl: boolean;
  /** Probation also holds it out of the ISRs that can do without it, which held-out.ts decides for each. */
  readonly mayJoinIsr: boolean;
  /** Replicas may be assigned to it. One that is down gets them when it is back. */
  readonly mayReceiveReplicas: boolean;
  /** It is given replicas only where there is no other choice. */
  readonly avoidsReplicas: boolean;
  /** The balancer moves its replicas to other brokers. */
  readonly shedsReplicas: boolean;
  /** What holds it back, if anything, in words that follow "the broker is". */
  readonly reason: string | undefined;
}

export function standingFor({ state, demoted, leaving, probation, down, filling }: BrokerStatus): Standing {
  const standing = {
    mayLead: true,
    yieldsLeadership: false,
    yieldsControl: false,
    mayJoinIsr: true,
    mayReceiveReplicas: true,
    avoidsReplicas: down?.overdue === true || filling !== undefined || probation !== undefined,
    shedsReplicas: false,
    reason: undefined as string | undefined,
  };
  if (state !== 'active') {
    standing.mayLead = false;
    standing.mayJoinIsr = false;
    standing.reason = 'down';
  }
  if (demoted) {
    standing.yieldsLeadership = true;
    standing.yieldsControl = true;
    standing.reason = also(standing.reason, 'demoted');
  }
  if (probation !== undefined) {
    standing.yieldsLeadership = true;
    standing.yieldsControl = true;
    standing.reason = also(standing.reason, 'on probation');
  }
  if (leaving) {
    standing.mayReceiveReplicas = false;
    standing.shedsReplicas = true;
    standing.reason = also(standing.reason, 'being removed');
  }
  return standing;
}

export function standingOf(image: BrokersImage, brokerId: number): Standing {
  return standingFor(statusOf(image, brokerId));
}

/** A broker that is not registered counts as fenced. */
export function statusOf(image: BrokersImage, brokerId: number): BrokerStatus {
  const { brokers, layout } = image;
  const broker = brokers.get(brokerId);
  const absence = layout.absences?.[brokerId];
  return {
    state: broker === undefined || broker.fenced ? 'fenced' : broker.shuttingDown ? 'shuttingDown' : 'active',
    demoted: layout.demoted.includes(brokerId),
    leaving: !isMember(layout, brokerId),
    probation: probationOf(image, brokerId),
    down: broker?.fenced && broker.epoch === absence?.epoch ? absence : undefined,
    filling: broker?.fenced === false && !broker.shuttingDown ? layout.fillingVolumes?.[brokerId] : undefined,
  };
}

function also(reason: string | undefined, another: string): string {
  return reason === undefined ? another : `${reason} and ${another}`;
}
