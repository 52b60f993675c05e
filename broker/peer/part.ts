import type { Tls } from '../host/network.ts';
import type { PulseServer } from '../host/pulses.ts';
import { randomId } from '../host/random.ts';
import type { Timing } from '../host/ticker.ts';
import type { BasicContext, Part, RunningPart } from '../lifecycle/part.ts';
import { advertisedAddress } from '../settings/broker-config.ts';
import { PeerCalls } from './calls.ts';
import type { Credentials, Purpose } from './handshake.ts';
import { discard, type PeerAcceptor, Peers, type PeerTarget } from './peers.ts';
import { pulseKeys, Vouching } from './vouching.ts';

interface Needs extends BasicContext {
  readonly secrets: Credentials['secrets'];
  readonly security: { tlsOf(listener: string): Tls | undefined };
}

export interface WithCalls {
  readonly calls: PeerCalls;
}

export interface WithPeers extends WithCalls {
  readonly peers: Peers;
  /** This run of the broker, as others dial it. */
  readonly self: PeerTarget;
  readonly timing: Timing;
  readonly vouching: Vouching;
  /** Gives this broker's own pulse, where it can. */
  readonly pulse: PulseServer | undefined;
  /** Takes the links that other brokers open for a purpose. Until someone does, they are closed. */
  acceptPeers(purpose: Purpose, accept: PeerAcceptor): void;
}

/** Listens on the peer port, and carries the calls between brokers. */
export const peersPart: Part<Needs, WithPeers> = {
  name: 'peers',
  async start({ brokerId, host, config, secrets, security }): Promise<RunningPart<WithPeers>> {
    const timing = {
      heartbeatMs: config['broker.heartbeat.interval.ms'],
      sessionTimeoutMs: config['broker.session.timeout.ms'],
    };
    const identity = { brokerId, incarnation: randomId(host.random) };
    const peers = new Peers(host, identity, secrets, timing.sessionTimeoutMs, security.tlsOf('PEER'));
    const calls = new PeerCalls(host.clock, host.scheduler);
    const acceptors = new Map<Purpose, PeerAcceptor>([['call', (link) => calls.accept(link)]]);
    const bound = await peers.listen(config.listeners.PEER, (link, peer, purpose) => {
      const accept = acceptors.get(purpose);
      if (accept === undefined) discard(link);
      else accept(link, peer, purpose);
    });
    calls.open(peers, identity);
    const self = { ...identity, peerAddress: advertisedAddress(config, 'PEER', bound) };
    const vouching = new Vouching(host, secrets, timing);
    const pulse = await host.pulses.serve(bound, pulseKeys(secrets[0], identity.incarnation)).catch((error: Error) => {
      const message = 'this broker gives no pulse, so a turn of its loop that outlasts the session timeout fences it';
      if (config['cluster.brokers'] > 1) host.logger.warn({ cause: error.message }, message);
      return undefined;
    });
    return {
      provides: {
        peers,
        calls,
        self,
        timing,
        vouching,
        pulse,
        acceptPeers: (purpose, accept) => void acceptors.set(purpose, accept),
      },
      // Before the logs close, since some calls read them.
      stop(): void {
        calls.close();
        peers.close();
        pulse?.close();
      },
    };
  },
};
