import type { ItemOf, RequestName } from '../../broker/controller-api/requests.ts';
import type { PartitionId, PartitionState } from '../../broker/metadata/image.ts';
import type { Dice } from '../world/dice.ts';
import type { Machine } from '../world/machine.ts';
import { API_MACHINE } from '../world/simulated-api-server.ts';
import type { World } from '../world/world.ts';
import { segmentPaths } from './history.ts';
import type { LossBudget } from './loss-budget.ts';
import { Rot } from './rot.ts';

export const FAULTY_MS = 20_000;

export interface FaultRules {
  readonly budget: LossBudget;
  /** Every topic has flush.messages=1, so a power cut loses nothing that counted. */
  readonly flushes: boolean;
  /** Without it, any min ISR will do. */
  readonly losesData: boolean;
}

/** All that can go wrong, and all that an administrator may do meanwhile. Each fault heals after a while. */
export class Faults {
  readonly #world: World;
  readonly #rules: FaultRules;
  readonly #rot = new Rot();
  readonly #unhealed = new Set<() => void>();

  constructor(world: World, rules: FaultRules) {
    this.#world = world;
    this.#rules = rules;
  }

  readonly kinds: Record<string, () => void> = {
    crash: () => this.#takeDown(this.#victim(), 'crash'),
    stop: () => this.#takeDown(this.#victim(), 'stop'),
    powerCut: () => this.#cutPower(this.#victim()),
    wipe: () => {
      const machine = this.#victim();
      if (this.#rules.budget.take(machine)) this.#takeDown(machine, 'wipe');
    },
    /** One after another within a moment, or at once. */
    crashAll: () => {
      const { dice, machines, scheduler } = this.#world;
      const gapMs = dice.pick([0, 5, 300]);
      for (const [index, machine] of dice.shuffled(machines).entries()) {
        const timer = scheduler.after(index * gapMs, () => {
          if (this.#rules.flushes || dice.chance(0.4)) this.#cutPower(machine);
          else this.#takeDown(machine, dice.chance(0.8) ? 'crash' : 'stop');
        });
        this.#unhealed.add(() => timer.cancel());
      }
    },
    pause: () => {
      const { process } = this.#victim();
      if (!process?.isRunning) return;
      process.pause();
      this.#forAWhile(() => process.resume());
    },
    isolate: () => {
      const { machines, dice } = this.#world;
      const others = [...machines.map(({ name }) => name), ...(dice.chance(0.5) ? [API_MACHINE] : [])];
      this.#forAWhile(this.#world.isolate(this.#victim(), others));
    },
    cutLink: () => this.#forAWhile(this.#world.isolate(this.#victim(), [this.#anyName()])),
    cutOneWay: () => {
      const [from, to] = this.#world.dice.shuffled([this.#victim().name, this.#anyName()]);
      this.#forAWhile(this.#world.network.cut(from, to));
    },
    resetLinks: () => {
      for (const end of [...this.#world.network.ends]) if (this.#world.dice.chance(0.3)) end.abort('reset');
    },
    lossyNetwork: () => this.#change(this.#world.network, 'lossRate', this.#world.dice.spread(0.01, 0.3), 0),
    slowNetwork: () => this.#change(this.#world.network, 'maxLatencyMs', this.#world.dice.spread(20, 800), 2),
    apiOutage: () =>
      this.#change(this.#world.api, 'mode', this.#world.dice.pick(['refusing', 'frozen'] as const), 'up'),
    slowApi: () => this.#change(this.#world.api, 'maxLatencyMs', this.#world.dice.spread(100, 6000), 10),
    lateWrites: () => this.#change(this.#world.api, 'lateRate', this.#world.dice.spread(0.1, 0.8), 0),
    /** Two controllers at once, until the first finds out. */
    deleteLease: () => {
      const { api, network } = this.#world;
      api.delete('lease', 'tidemark-controller');
      for (const end of [...network.ends]) if (this.#world.dice.chance(0.5)) end.abort('reset');
    },
    deleteMetadata: () => {
      // The newest copy must survive.
      if (!this.#rules.losesData && !this.#rules.flushes) this.#world.api.restore();
    },
    slowDisk: () => this.#change(this.#victim(), 'maxDiskLatencyMs', this.#world.dice.spread(50, 1000), 5),
    fullDisk: () => {
      const { disk } = this.#victim();
      this.#change(disk, 'capacityBytes', disk.usedBytes + this.#world.dice.int(0, 6000), Infinity);
    },
    failingDisk: () => {
      const machine = this.#victim();
      const call = this.#world.dice.pick(['write', 'read', 'sync'] as const);
      if (this.#rules.budget.take(machine, 'latent')) this.#change(machine.disk.failing, call, true, false);
    },
    bitRot: () => {
      const { dice, image } = this.#world;
      const machine = this.#victim();
      const { topicId, partition } = this.#anyPartition();
      const paths = machine.broker ? segmentPaths(machine, `${image.topics.get(topicId)?.name}-${partition}`) : [];
      const path = dice.pick(paths);
      const bytes = path === undefined || machine.disk.failing.read ? 0 : machine.disk.readFile(path)?.length;
      if (!bytes || !this.#rules.budget.take(machine, 'latent')) return;
      this.#takeDown(machine, 'crash');
      this.#world.trace(`a byte of ${path} rots`);
      machine.disk.corrupt(path, dice.int(0, bytes - 1));
    },
    /** Every replica of a partition at once, each in other batches. */
    rotEverywhere: () => {
      const { dice, image, machines } = this.#world;
      const { topicId, partition, state } = this.#anyPartition();
      if (!this.#rules.budget.takeFromAll()) return;
      for (const machine of state.replicas.map((id) => machines[id])) {
        const folder = `${image.topics.get(topicId)?.name}-${partition}`;
        const log = machine.broker?.partitions.find(topicId, partition)?.log;
        // Beside empty logs, which might have been wiped, a first write that was never committed would be given up.
        if (log === undefined || log.highWatermark === 0) continue;
        for (let count = dice.int(1, 3); count > 0; count--) this.#rot.strike(this.#world, machine, folder);
        // Until then it would serve what it has lately checked.
        log.distrustCache();
        this.#takeDown(machine, dice.pick(['crash', 'stop'] as const));
      }
    },
    reassign: () => {
      const { dice, machines } = this.#world;
      const { topicId, partition } = this.#anyPartition();
      const count = dice.int(this.#rules.losesData ? 3 : 1, Math.min(4, machines.length));
      const target = dice.shuffled(machines.map(({ id }) => id)).slice(0, count);
      this.ask('reassignPartitions', { topicId, partition, replicas: dice.chance(0.25) ? null : target });
    },
    electPreferred: () => {
      const { topicId, partition } = this.#anyPartition();
      this.ask('electLeaders', { topicId, partition, kind: 'preferred' });
    },
    changeMinIsr: () => {
      const { dice, image } = this.#world;
      const { name, config } = dice.pick([...image.topics.values()].filter((topic) => topic.name.startsWith('topic')));
      const minIsr = String(dice.int(this.#rules.losesData ? 2 : 1, 3));
      this.ask('configureTopics', { name, config: { ...config, 'min.insync.replicas': minIsr } });
    },
    /** Large enough to make the controller write snapshots. */
    churnTopics: () => {
      const config = { 'leader.replication.throttled.replicas': Array(3000).fill('9:9').join(',') };
      if (this.#world.image.topicIdsByName.has('scratch')) this.ask('deleteTopics', { name: 'scratch' });
      else this.ask('createTopics', { name: 'scratch', partitions: 1, replicas: 3, config });
    },
    checkpoint: () => {
      const { broker, process } = this.#victim();
      for (const { log } of broker && process?.isRunning ? broker.partitions.replicas() : []) void log.checkpoint();
    },
  };

  /** Others still reach the leader, and it can take from them what it will never get acknowledged. */
  cutOffFollowers(state = this.#anyPartition().state): void {
    const { machines } = this.#world;
    const { leader, replicas } = state;
    const followers = replicas.flatMap((id) => (id === leader ? [] : machines[id].name));
    if (leader >= 0) this.#forAWhile(this.#world.isolate(machines[leader], followers));
  }

  /** Faults of a few kinds for a while, which then all heal. `also` is called with each. */
  async strike(shape: Dice, also?: () => void): Promise<void> {
    const world = this.#world;
    const kinds = shape.shuffled(Object.keys(this.kinds)).slice(0, shape.int(3, 12));
    for (const endMs = world.scheduler.nowMs + FAULTY_MS; world.scheduler.nowMs < endMs; ) {
      await world.run(world.dice.spread(100, 4000));
      const kind = world.dice.pick(kinds);
      world.trace(`fault: ${kind}`);
      this.kinds[kind]();
      also?.();
    }
    world.trace('all faults heal');
    this.healAll();
  }

  healAll(): void {
    for (const heal of this.#unhealed) heal();
    this.#unhealed.clear();
  }

  #cutPower(machine: Machine): void {
    this.#takeDown(machine, this.#rules.flushes || this.#rules.budget.take(machine) ? 'cutPower' : 'crash');
  }

  #takeDown(machine: Machine, how: 'crash' | 'stop' | 'cutPower' | 'wipe'): void {
    machine[how]();
    const restart = () => {
      machine.start();
      // It may still be stopping, or its disk may keep it from starting.
      if (machine.run === run || machine.broker === undefined) this.#world.scheduler.after(200, restart);
    };
    const { run } = machine;
    this.#forAWhile(() => (how === 'stop' && machine.broker === undefined && !machine.isDown ? undefined : restart()));
  }

  #change<Target, Key extends keyof Target>(target: Target, key: Key, faulty: Target[Key], sound: Target[Key]): void {
    target[key] = faulty;
    this.#forAWhile(() => {
      target[key] = sound;
    });
  }

  #forAWhile(heal: () => void): void {
    const { scheduler, dice } = this.#world;
    this.#unhealed.add(heal);
    scheduler.after(dice.spread(50, 9000), () => this.#unhealed.delete(heal) && heal());
  }

  ask<Name extends RequestName>(name: Name, item: ItemOf<Name>): void {
    const { broker, process } = this.#world.dice.pick(this.#world.machines);
    this.#world.trace(`asks for ${name}`, name === 'createTopics' ? undefined : (item as object));
    process?.deliver(() => void broker?.controller.request(name, [item], { timeoutMs: 3000 }));
  }

  /** Leaders and the controller are where faults hurt. */
  #victim(): Machine {
    const { dice, machines, controller } = this.#world;
    return dice.pick([machines[this.#anyPartition().state.leader], controller, undefined]) ?? dice.pick(machines);
  }

  #anyName(): string {
    return this.#world.dice.pick([...this.#world.machines.map(({ name }) => name), API_MACHINE]);
  }

  #anyPartition(): PartitionId & { state: PartitionState } {
    const { dice, image } = this.#world;
    const { id: topicId, partitions } = dice.pick([...image.topics.values()]);
    const partition = dice.int(0, partitions.length - 1);
    return { topicId, partition, state: partitions[partition] };
  }
}
