import type { Registration } from '../controller-api/session-messages.ts';
import { formatAddress } from '../host/network.ts';
import type { BrokerState, ClusterImage } from '../metadata/image.ts';
import type { BrokerSession } from './broker-session.ts';
import type { BrokerChange } from './decisions/brokers.ts';
import type { Liveness } from './liveness.ts';

/** What must change for the metadata to agree with who is there. At most one change for each broker. */
export function reviewMembership(
  image: ClusterImage,
  sessions: Iterable<BrokerSession>,
  liveness: Liveness,
): BrokerChange[] {
  const changes = new Map<number, BrokerChange>();
  for (const { id } of liveness.lost(image)) changes.set(id, { type: 'fence', id });
  for (const session of sessions) {
    // It may have been welcomed just before the format rose.
    if (!session.reads(image.format)) continue;
    const change = changeFor(session, image.brokers.get(session.brokerId), liveness);
    if (change !== undefined) changes.set(change.id, change);
  }
  return [...changes.values()];
}

function changeFor(
  session: BrokerSession,
  known: BrokerState | undefined,
  liveness: Liveness,
): BrokerChange | undefined {
  const { brokerId: id, incarnation, hello } = session;
  if (hello === undefined || !session.welcomed || !liveness.hears(incarnation)) return undefined;
  if (known?.incarnation !== incarnation) {
    const mayRegister = !session.wantsShutdown && (known === undefined || isOver(known, hello.registration, liveness));
    return mayRegister ? { type: 'register', id, incarnation, with: hello.registration } : undefined;
  }
  if (known.shuttingDown) return undefined;
  if (session.wantsShutdown) return { type: 'shutdown', id };
  if (known.fenced) return session.appliedVersion >= known.epoch ? { type: 'unfence', id } : undefined;
  const { node } = hello.registration;
  return node !== undefined && node !== known.node ? { type: 'locate', id, node } : undefined;
}

/** A second run of a broker is refused while the first may be alive. */
function isOver(run: BrokerState, next: Registration, liveness: Liveness): boolean {
  if (liveness.hasCrashed(run.incarnation) || next.cleanEpoch === run.epoch) return true;
  if (liveness.hears(run.incarnation)) return false;
  return run.fenced || formatAddress(run.peerAddress) === formatAddress(next.peerAddress);
}
