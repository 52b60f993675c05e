// A broker that is told to stop says so in its heartbeats. The controller fences it and marks it as shutting down, which
// moves its leaderships, and then lets it exit.
//
// Why it is safe. A shutdown is a fencing that the broker asks for, so it loses no more than any fencing does, which
// is nothing (membership-review.ts). That incarnation is never unfenced, so it gets no leadership back as it exits.
// The wait below is only for clients: once every active broker has applied the commit, none sends them to the broker
// that is gone. A broker that hears nothing exits after `controlled.shutdown.timeout.ms`, and is fenced like any other
// that is lost. Whether the cluster can spare it is not asked here, but beforehand, by `mayStop`.
import { type ClusterImage, isActive } from '../metadata/image.ts';
import type { BrokerSession } from './broker-session.ts';

/** Lets each stopping broker exit once every active one knows that it leads nothing. */
export function releaseStoppingBrokers(image: ClusterImage, sessions: ReadonlySet<BrokerSession>): void {
  for (const session of sessions) {
    if (!session.wantsShutdown) continue;
    const known = image.brokers.get(session.brokerId);
    const mayStillLead = known?.incarnation === session.incarnation && !known.shuttingDown;
    if (mayStillLead) continue;
    session.releasedInVersion ??= image.version;
    if (haveAllApplied(image, sessions, session.releasedInVersion)) session.send({ type: 'mayExit' });
  }
}

function haveAllApplied({ brokers }: ClusterImage, sessions: ReadonlySet<BrokerSession>, version: number): boolean {
  const informed = [...sessions].filter(({ appliedVersion }) => appliedVersion >= version);
  const incarnations = new Set(informed.map(({ incarnation }) => incarnation));
  return [...brokers.values()].filter(isActive).every(({ incarnation }) => incarnations.has(incarnation));
}
