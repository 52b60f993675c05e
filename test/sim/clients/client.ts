import { partitionOfKey } from '../../../broker/coordination/role.ts';
import { sleep } from '../../../broker/host/clock.ts';
import type { Link } from '../../../broker/host/network.ts';
import { type ClusterImage, topicNamed } from '../../../broker/metadata/image.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { decodeResponse, encodeRequest } from '../../../broker/protocol/frames.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import type { Request, Response } from '../../support/wire-client.ts';
import { CLIENT_PORT, type Machine } from '../../world/machine.ts';
import { SimulatedProcess } from '../../world/scheduler.ts';
import type { World } from '../../world/world.ts';

/** The request's outcome is unknown, or it is worth trying again. */
export class NoAnswer extends Error {}

/** Swallows a `NoAnswer`, and throws anything else. */
export function unlessNoAnswer(error: unknown): void {
  if (!(error instanceof NoAnswer)) throw error;
}

/** How to get in at a listener that asks who its clients are. */
export interface Login {
  readonly port: number;
  perform(client: SimulatedClient): Promise<void>;
}

export interface Leadership {
  readonly leaderId: number;
  readonly leaderEpoch: number;
  readonly replicaNodes: readonly number[];
}

interface Connection {
  readonly link: Link;
  /** For each request in flight, the oldest first. No frame means that the link has closed. */
  readonly waiting: ((frame?: Buffer) => void)[];
}

/** Speaks Kafka's protocol to one broker at a time, over the simulated network. */
export class SimulatedClient {
  readonly clock: SimulatedProcess;
  machine: Machine | undefined;
  readonly #world: World;
  readonly #login: Login | undefined;
  #connection: Connection | undefined;
  #requests = 0;

  constructor(world: World, name: string, login?: Login) {
    this.#world = world;
    this.#login = login;
    this.clock = new SimulatedProcess(world.scheduler, name);
  }

  get isConnected(): boolean {
    return this.#connection !== undefined;
  }

  pause(minMs: number, maxMs: number): Promise<void> {
    return sleep(this.clock, this.#world.dice.spread(minMs, maxMs));
  }

  /** It keeps the connection that it has, if that is to this machine. */
  async connect(machine: Machine | undefined): Promise<void> {
    if (machine === undefined) throw new NoAnswer();
    if (this.isConnected && this.machine === machine) return;
    this.disconnect();
    const link = await this.#world.network
      .of(this.clock)
      .dial({ host: machine.name, port: this.#login?.port ?? CLIENT_PORT }, 1000)
      .catch(() => Promise.reject(new NoAnswer()));
    const connection: Connection = { link, waiting: [] };
    this.#connection = connection;
    this.machine = machine;
    link.attach({
      onFrame: (frame) => connection.waiting.shift()?.(Buffer.from(frame)),
      onClose: () => {
        if (this.#connection === connection) this.#connection = undefined;
        for (const settle of connection.waiting.splice(0)) settle();
      },
    });
    await this.#login?.perform(this);
  }

  /** What it has sent may still arrive. */
  disconnect(): void {
    this.#connection?.link.abort('moving on');
    this.#connection = undefined;
  }

  connectToAny(): Promise<void> {
    return this.connect(this.#world.dice.pick(this.#world.machines));
  }

  /** It asks any broker, so it also finds those who only believe that they lead. */
  async findLeader(name: string, partition: number): Promise<Leadership> {
    await this.connectToAny();
    const [topic] = (await this.send(Metadata, { topics: [{ name }], allowAutoTopicCreation: false })).topics;
    // A client may drop its records on being told that their topic is gone or forbidden.
    if (topic.errorCode !== ErrorCode.NONE) throw new Error(`wrong error: Metadata for ${name} has ${topic.errorCode}`);
    const found = topic.partitions.find(({ partitionIndex }) => partitionIndex === partition);
    if (found === undefined || found.leaderId < 0) throw new NoAnswer();
    return found;
  }

  /** It asks any broker, so it also finds those who only believe that they coordinate. */
  async connectToCoordinator(groupId: string): Promise<void> {
    await this.connectToAny();
    const { coordinators } = await this.send(FindCoordinator, { coordinatorKeys: [groupId] });
    await this.connect(this.#world.machines[coordinators[0].nodeId]);
  }

  /** As in Kafka, a coordinator that has yet to learn of its successor answers with what it has. */
  isWithDeposedCoordinator(groupId: string): boolean {
    const epochIn = (image: ClusterImage | undefined) => {
      const partitions = (image && topicNamed(image, OFFSETS_TOPIC)?.partitions) ?? [];
      return partitions[partitionOfKey(groupId, partitions.length)]?.leaderEpoch;
    };
    return epochIn(this.machine?.broker?.image) !== epochIn(this.#world.image);
  }

  /** Several requests may be in flight. A timeout closes the connection. */
  async send<Of extends Api>(
    api: Of,
    body: Request<Of>,
    timeoutMs = 1500,
    version = api.maxVersion,
  ): Promise<Response<Of>> {
    if (this.#connection === undefined) throw new NoAnswer();
    const { link, waiting } = this.#connection;
    const correlationId = this.#requests++;
    const timer = this.clock.after(timeoutMs, () => link.abort('no answer'));
    const frame = await new Promise<Buffer | undefined>((resolve) => {
      waiting.push(resolve);
      link.send(encodeRequest(api, { version, correlationId, clientId: this.clock.machine }, body));
    });
    timer.cancel();
    if (frame === undefined) throw new NoAnswer();
    const response = decodeResponse(api, version, frame);
    if (response.correlationId !== correlationId) throw new Error(`reordered: the answer to ${api.name} is another's`);
    return response.body;
  }
}
