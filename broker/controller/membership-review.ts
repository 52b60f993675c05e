// Registration and fencing: who is registered, fenced or unfenced next. decisions/brokers.ts applies that to the partitions.
//
// Why it is safe. The commit that fences a broker, or registers a new incarnation of it, also takes it out of every
// ISR. A new incarnation starts fenced, and is unfenced only once it has applied its own registration. It keeps its
// place in an ELR only if it shows that the registered epoch shut down cleanly. Reports from any other incarnation
// than the registered one are ignored. So nothing that an earlier process fetched or promised is credited to a later one.
//
// Timeouts decide only how soon a broker is fenced, and a wrong guess loses nothing. A fenced leader that has not
// heard the news still waits for the ISR that it knows, which it cannot shrink without the controller. Its successor
// is either in that ISR and fetches from it no more, or left it below min ISR, where nothing is committed. So it can
// acknowledge no `acks=all` write that its successor lacks.
import type { Registration } from '../controller-api/session-messages.ts';
import { formatAddress } from '../host/network.ts';
import type { BrokerState } from '../metadata/entities/brokers.ts';
import type { ClusterImage } from '../metadata/image.ts';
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
    const mayRegister =
      !session.wantsShutdown && (known === undefined || hasEnded(known, hello.registration, liveness));
    return mayRegister ? { type: 'register', id, incarnation, with: hello.registration } : undefined;
  }
  if (known.shuttingDown) return undefined;
  if (session.wantsShutdown) return { type: 'shutdown', id };
  if (known.fenced) return session.appliedVersion >= known.epoch ? { type: 'unfence', id } : undefined;
  const { node } = hello.registration;
  return node !== undefined && node !== known.node ? { type: 'locate', id, node } : undefined;
}

/** A second incarnation of a broker is refused while the first may be alive. Two cannot listen on one address. */
function hasEnded(earlier: BrokerState, next: Registration, liveness: Liveness): boolean {
  if (liveness.hasCrashed(earlier.incarnation) || next.cleanEpoch === earlier.epoch) return true;
  if (liveness.hears(earlier.incarnation)) return false;
  return earlier.fenced || formatAddress(earlier.peerAddress) === formatAddress(next.peerAddress);
}
