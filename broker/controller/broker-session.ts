import type { Hello, ToBroker, ToController } from '../controller-api/session-messages.ts';
import type { Channel } from '../peer/channel.ts';
import type { PeerIdentity } from '../peer/handshake.ts';
import type { BrokerReport } from './decisions/rebuild.ts';

const MAX_UNSENT_MESSAGES = 1000;

/** One broker's connection to the controller, as the controller sees it. */
export class BrokerSession {
  readonly brokerId: number;
  readonly incarnation: string;
  hello: Hello | undefined;
  report: BrokerReport | undefined;
  heardMs: number;
  /** The last version of the metadata that was sent, or that the broker came with. */
  sentHash = '';
  appliedVersion = -1;
  welcomed = false;
  askedForReport = false;
  wantsShutdown = false;
  /** A version of the metadata in which the stopping broker leads nothing any more. */
  releasedInVersion: number | undefined;
  readonly #channel: Channel<ToController, ToBroker>;
  #sentWhileCongested = 0;

  constructor(channel: Channel<ToController, ToBroker>, peer: PeerIdentity, nowMs: number) {
    this.#channel = channel;
    this.brokerId = peer.brokerId;
    this.incarnation = peer.incarnation;
    this.heardMs = nowMs;
  }

  /** The broker has long read nothing of what it is sent. */
  get isClogged(): boolean {
    return this.#sentWhileCongested > MAX_UNSENT_MESSAGES;
  }

  /** False also until the broker has said which formats it reads. */
  reads(format: number): boolean {
    return this.hello !== undefined && this.hello.registration.newestFormat >= format;
  }

  send(message: ToBroker): void {
    this.#sentWhileCongested = this.#channel.congested ? this.#sentWhileCongested + 1 : 0;
    this.#channel.send(message);
  }

  close(farewell?: ToBroker): void {
    if (farewell !== undefined) this.send(farewell);
    this.#channel.close(farewell && 'flush');
  }
}
