import type { PartitionState } from '../../../broker/metadata/entities/topics.ts';
import { type PartitionId, partitionOf } from '../../../broker/metadata/image.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import { batchOf } from '../../support/batches.ts';
import type { Machine } from '../../world/machine.ts';
import { API_MACHINE } from '../../world/simulated-api-server.ts';
import { World } from '../../world/world.ts';
import { storedRecords } from '../stored-files.ts';

export interface SceneOptions {
  readonly seed?: number;
  readonly brokers?: number;
  readonly zones?: readonly string[];
  readonly settings?: ConfigValues;
  readonly config?: ConfigValues;
  /** By default the controller holds no replica, so that a scenario can leave it alone. */
  readonly controllerHolds?: 'leader' | 'follower';
}

/** A healthy cluster with one partition, `orders-0`, on three replicas. */
export class Scene {
  readonly world: World;
  readonly id: PartitionId;
  /** In order of preference, so `a` leads at first. */
  readonly replicas: [a: Machine, b: Machine, c: Machine];

  private constructor(world: World, id: PartitionId, replicas: Machine[]) {
    this.world = world;
    this.id = id;
    this.replicas = replicas as Scene['replicas'];
  }

  static async start(options: SceneOptions = {}): Promise<Scene> {
    const { seed = 1, controllerHolds, brokers, zones, settings, config = {} } = options;
    const world = new World({ seed, brokers: brokers ?? (controllerHolds ? 3 : 5), zones, settings });
    await world.startAll();
    const replicas = world.machines.filter((machine) => machine !== world.controller);
    if (controllerHolds) replicas.splice(controllerHolds === 'leader' ? 0 : 1, 0, world.controller as Machine);
    const assignment = [replicas.slice(0, 3).map(({ id }) => id)];
    const created = await world.request('createTopics', { name: 'orders', assignment, config });
    if (!created.ok) throw new Error(created.message);
    await world.run(world.dice.int(500, 1500));
    return new Scene(world, { topicId: created.value.topicId, partition: 0 }, replicas);
  }

  get state(): PartitionState {
    return partitionOf(this.world.image, this.id) as PartitionState;
  }

  get leader(): Machine | undefined {
    return this.world.machines[this.state.leader];
  }

  get controller(): Machine {
    return this.world.controller as Machine;
  }

  replicaOn(machine: Machine | undefined) {
    return machine?.process?.isRunning ? machine.replicaOf(this.id) : undefined;
  }

  valuesOn(machine: Machine): (string | null)[] {
    return storedRecords(machine, 'orders-0').map(({ value }) => value);
  }

  /** Its `errorCode` stays undefined until it is answered. */
  send(value: string, acks: 'leader' | 'all' = 'all', to = this.leader): { errorCode?: number } {
    const replica = this.replicaOn(to);
    const appended = replica?.append(batchOf([value]), acks);
    if (!appended?.ok) return { errorCode: appended?.errorCode ?? ErrorCode.NOT_LEADER_OR_FOLLOWER };
    const answer: { errorCode?: number } = {};
    replica?.whenAcknowledged(appended.value.nextOffset, acks, (errorCode) => {
      answer.errorCode = errorCode;
    });
    return answer;
  }

  /** Like a client that retries promptly. Resolves to the time until the acknowledgement. */
  async write(value: string): Promise<number> {
    const { scheduler } = this.world;
    const startMs = scheduler.nowMs;
    for (; scheduler.nowMs - startMs < 60_000; await this.world.run(10)) {
      const { leader } = this;
      const answer = this.send(value);
      await scheduler.run(60_000, () => answer.errorCode !== undefined || this.leader !== leader);
      if (answer.errorCode === ErrorCode.NONE) return scheduler.nowMs - startMs;
    }
    throw new Error(`${value} is never acknowledged`);
  }

  async deleteAll(): Promise<void> {
    const replica = this.replicaOn(this.leader);
    void replica.deleteRecordsBefore(replica.highWatermark);
    await this.world.run(1000);
  }

  async reassign(machines: readonly Machine[]): Promise<void> {
    const answer = await this.world.request('reassignPartitions', {
      ...this.id,
      replicas: machines.map(({ id }) => id),
    });
    if (!answer.ok) throw new Error(answer.message);
  }

  async untilState(wanted: Partial<Record<keyof PartitionState, unknown>>): Promise<void> {
    const matches = ([key, value]: [string, unknown]) =>
      String(this.state[key as keyof PartitionState]) === String(value);
    await this.world.until(`the partition is not ${JSON.stringify(wanted)}`, () =>
      Object.entries(wanted).every(matches),
    );
  }

  untilHealthy(): Promise<number> {
    return this.world.until('the cluster is not healthy', () => this.world.isHealthy);
  }

  cutOff(machine: Machine): () => void {
    return this.world.isolate(machine, [...this.world.machines.map(({ name }) => name), API_MACHINE]);
  }
}
