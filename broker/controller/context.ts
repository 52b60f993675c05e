import type { ControllerEvent } from '../controller-api/events.ts';
import type { Host } from '../host/host.ts';
import type { Timing } from '../host/ticker.ts';
import type { PeerCalls } from '../peer/calls.ts';
import type { Peers } from '../peer/peers.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';
import type { LeaseHolder, ObjectStore } from '../store/object-store.ts';

/** What the controller needs of the broker that it runs in. */
export interface ControllerContext {
  readonly host: Pick<Host, 'clock' | 'logger' | 'random'>;
  readonly config: BrokerConfig;
  readonly timing: Timing;
  readonly objects: ObjectStore;
  readonly peers: Peers;
  readonly calls: PeerCalls;
  readonly self: LeaseHolder;
  readonly onEvent: (event: ControllerEvent) => void;
}
