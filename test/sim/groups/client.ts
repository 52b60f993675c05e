import { partitionOfKey } from '../../../broker/coordination/role.ts';
import type { Link } from '../../../broker/host/network.ts';
import { type ClusterImage, topicNamed } from '../../../broker/metadata/image.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { decodeResponse, encodeRequest } from '../../../broker/protocol/frames.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import type { Request, Response } from '../../support/wire-client.ts';
import { CLIENT_PORT, type Machine } from '../../world/machine.ts';
import { SimulatedProcess } from '../../world/scheduler.ts';
import type { World } from '../../world/world.ts';

/** The request's outcome is unknown. */
export class NoAnswer extends Error {}

/** Speaks Kafka's protocol to one broker at a time, over the simulated network, one request at a time. */
export class SimulatedClient {
  readonly clock: SimulatedProcess;
  machine: Machine | undefined;
  readonly #world: World;
  #link: Link | undefined;
  #settle: ((frame: Buffer | undefined) => void) | undefined;

  constructor(world: World, name: string) {
    this.#world = world;
    this.clock = new SimulatedProcess(world.scheduler, name);
  }

  get isConnected(): boolean {
    return this.#link !== undefined;
  }

  async connect(machine: Machine): Promise<void> {
    this.#link?.abort('moving on');
    this.#link = undefined;
    const link = await this.#world.network
      .of(this.clock)
      .dial({ host: machine.name, port: CLIENT_PORT }, 1000)
      .catch(() => Promise.reject(new NoAnswer()));
    this.#link = link;
    this.machine = machine;
    link.attach({
      onFrame: (frame) => this.#settle?.(Buffer.from(frame)),
      onClose: () => {
        if (this.#link !== link) return;
        this.#link = undefined;
        this.#settle?.(undefined);
      },
    });
  }

  /** It asks any broker, so it also finds those who only believe that they coordinate. */
  async connectToCoordinator(groupId: string): Promise<void> {
    await this.connect(this.#world.dice.pick(this.#world.machines));
    const { coordinators } = await this.send(FindCoordinator, { coordinatorKeys: [groupId] });
    const machine = this.#world.machines[coordinators[0].nodeId];
    if (machine === undefined) throw new NoAnswer();
    await this.connect(machine);
  }

  /** As in Kafka, a coordinator that has yet to learn of its successor answers with what it has. */
  isWithDeposedCoordinator(groupId: string): boolean {
    const epochIn = (image: ClusterImage | undefined) => {
      const partitions = (image && topicNamed(image, OFFSETS_TOPIC)?.partitions) ?? [];
      return partitions[partitionOfKey(groupId, partitions.length)]?.leaderEpoch;
    };
    return epochIn(this.machine?.broker?.image) !== epochIn(this.#world.image);
  }

  async send<Of extends Api>(
    api: Of,
    body: Request<Of>,
    timeoutMs = 1500,
    version = api.maxVersion,
  ): Promise<Response<Of>> {
    const link = this.#link;
    if (link === undefined) throw new NoAnswer();
    const frame = await new Promise<Buffer | undefined>((resolve) => {
      const timer = this.clock.after(timeoutMs, () => link.abort('no answer'));
      this.#settle = (answer) => {
        timer.cancel();
        resolve(answer);
      };
      link.send(encodeRequest(api, { version, correlationId: 0, clientId: this.clock.machine }, body));
    });
    if (frame === undefined) throw new NoAnswer();
    return decodeResponse(api, version, frame).body;
  }
}
