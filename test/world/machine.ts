import { Broker } from '../../broker/broker.ts';
import type { ItemOf, RequestName, ResultOf } from '../../broker/controller-api/requests.ts';
import type { Logger } from '../../broker/host/logger.ts';
import type { Scheduler } from '../../broker/host/scheduler.ts';
import { LONG_TURN_MS } from '../../broker/host/scheduling/long-turns.ts';
import type { MetadataDelta } from '../../broker/metadata/delta.ts';
import type { PartitionId } from '../../broker/metadata/image.ts';
import type { BrokerOptions } from '../../broker/options.ts';
import type { BrokerContext } from '../../broker/parts.ts';
import { PARTS } from '../../broker/parts.ts';
import type { Replica } from '../../broker/replication/replica.ts';
import { parseBrokerConfig } from '../../broker/settings/broker-config.ts';
import { resourcesOf } from './resources.ts';
import { SimulatedProcess } from './scheduler.ts';
import { SimulatedDisk } from './simulated-disk.ts';
import type { World } from './world.ts';

export const LOG_DIRECTORY = '/data/logs';
export const CLIENT_PORT = 9092;

const MAX_LOAD_MS = 100;

/** The code of the optional parts. It is imported ahead, since simulated time does not wait for real files. */
const CODE = new Map();
for (const part of PARTS.parts) if ('load' in part) CODE.set(part.load, await part.load());

/** A machine with a volume, on which a shipping broker starts, stops and dies. */
export class Machine {
  readonly id: number;
  readonly name: string;
  readonly disk: SimulatedDisk;
  process: SimulatedProcess | undefined;
  minDiskLatencyMs = 0.05;
  maxDiskLatencyMs = 5;
  /** Of a sick disk: how long each write holds up the loop, and how much longer all takes that is done off the loop. */
  diskDelays: { readonly appendMs: number; readonly syncMs: number } | undefined;
  /** It does not start while this is set. */
  isLost = false;
  /** How many times as long as on a sound machine its computing takes. */
  slowness = 1;
  /** The slice of its broker's scheduler, from its next start. With 0, every job pauses wherever it may. */
  sliceMs: number | undefined;
  /** The memory budget from the next start on. */
  memoryBytes: number | undefined;
  /** How far its wall clock is ahead. Undefined for one that is never wrong. */
  clockErrorMs: number | undefined;
  /** Where the broker says that it runs, from its next start. */
  node: string;
  zone: string | undefined;
  /** From its next start. */
  secrets: BrokerOptions['secrets'] = ['the secret of the simulated cluster'];
  /** Counts starts. */
  run = 0;
  readonly #world: World;
  #broker: BrokerContext | undefined;
  #stopBroker: (() => Promise<void>) | undefined;

  constructor(world: World, id: number) {
    this.#world = world;
    this.id = id;
    this.name = `machine-${id}`;
    this.node = this.name;
    this.zone = world.zones[id % world.zones.length];
    this.disk = new SimulatedDisk({
      later: (action) => this.process?.later(this.#diskLatencyMs(), action),
      random: () => world.dice.random(),
      onCopy: (bytes) => this.process?.loop.spendOnDisk(bytes),
      onWrite: () => this.process?.loop.block(this.diskDelays?.appendMs ?? 0),
    });
  }

  /** Once it has started, and until it ends. */
  get broker(): BrokerContext | undefined {
    return this.#broker;
  }

  get isDown(): boolean {
    return this.process === undefined;
  }

  /** None until its broker is registered. */
  get replicas(): Replica[] {
    return this.#broker?.registered ? [...this.#broker.partitions.replicas()] : [];
  }

  replicaOf({ topicId, partition }: PartitionId): Replica | undefined {
    return this.#broker?.registered ? this.#broker.partitions.find(topicId, partition) : undefined;
  }

  /** Has its broker ask the controller for one thing. No result comes if the broker is down or dies. */
  ask<Name extends RequestName>(
    name: Name,
    item: ItemOf<Name>,
    onResult: (result: ResultOf<Name>) => void = () => {},
    timeoutMs = 3000,
  ): void {
    const broker = this.#broker;
    this.process?.deliver(() => {
      void broker?.controller.request(name, [item], { timeoutMs }).then(([result]) => onResult(result));
    });
  }

  start(): void {
    if (this.process !== undefined || this.isLost) return;
    const { scheduler, dice, network, api, events } = this.#world;
    const process = new SimulatedProcess(
      scheduler,
      this.name,
      () => this.clockErrorMs ?? 0,
      () => this.slowness,
    );
    this.process = process;
    this.run++;
    this.#trace('starts');
    const ports = Object.entries({ CLIENT: CLIENT_PORT, PEER: 9091, ...this.#world.listeners });
    const config = parseBrokerConfig({
      'node.id': String(this.id),
      'log.dirs': LOG_DIRECTORY,
      'log.reserved.bytes': '4096',
      listeners: ports.map(([name, port]) => `${name}://${this.name}:${port}`).join(','),
      'broker.node.name': this.node,
      ...(this.zone !== undefined && { 'broker.rack': this.zone }),
      ...this.#world.settings,
    });
    if (!config.ok) throw new Error(config.message);
    const options: BrokerOptions = {
      config: config.value,
      machine: {
        clock: process,
        random: dice,
        disk: this.disk,
        network: network.of(process),
        pulses: this.#world.pulses.of(process),
        logger: this.#logger(),
        ...resourcesOf(process, { sliceMs: this.sliceMs, memoryBytes: this.memoryBytes }),
      },
      objects: api.of(process),
      secrets: this.secrets,
      cacheBytes: 64 * 1024,
      loadCode: (load) =>
        new Promise((resolve) => process.later(dice.spread(0.05, MAX_LOAD_MS), () => resolve(CODE.get(load)))),
      onControllerEvent: (event) => events.push(event),
    };
    this.#watchLoop(process, options.machine.scheduler);
    const onMetadata = ({ image }: MetadataDelta) => this.#world.remember(image);
    const broker = new Broker(options, [{ name: 'witness', start: () => ({ onMetadata }) }, ...PARTS.parts]);
    broker.start().then(
      (context) => {
        this.#broker = context;
        this.#stopBroker = () => broker.stop();
      },
      (error) => {
        // A broker may fail to start on a bad disk, and for no other reason.
        if (error.code !== 'EIO' && error.code !== 'ENOSPC') throw error;
        this.#end('cannot start', 'stays up');
      },
    );
  }

  /** SIGTERM. */
  stop(): void {
    const stopBroker = this.#stopBroker;
    if (stopBroker === undefined) return;
    this.#stopBroker = undefined;
    this.#trace('is told to stop');
    this.process?.deliver(() => void stopBroker().then(() => this.#end('has stopped', 'stays up')));
  }

  crash(): void {
    this.#end('crashes', 'stays up');
  }

  cutPower(): void {
    this.#end('loses power', 'goes dark');
    this.disk.cutPower();
  }

  wipe(): void {
    this.#end('loses its disk', 'goes dark');
    this.disk.wipe();
  }

  /** As broker/admin/metrics/loop-watch.ts does for a real process. By this a verdict tells work from sickness. */
  #watchLoop({ loop }: SimulatedProcess, { times, longTurns }: Scheduler): void {
    loop.onRound = (ms, cpuMs) => {
      times.computedMs += cpuMs;
      if (ms > LONG_TURN_MS)
        longTurns.note({ ms, cpuMs, collectionMs: 0, msByWork: times.ofThisTurn() }, this.#logger());
      times.beginTurn();
    };
  }

  #diskLatencyMs(): number {
    return this.#world.dice.spread(this.minDiskLatencyMs, this.maxDiskLatencyMs) + (this.diskDelays?.syncMs ?? 0);
  }

  #end(how: string, machine: 'stays up' | 'goes dark'): void {
    this.#trace(how);
    if (this.process === undefined) return;
    this.process.end();
    this.#world.network.endProcess(this.process, machine);
    this.disk.crashProcess();
    this.process = undefined;
    this.#broker = undefined;
    this.#stopBroker = undefined;
  }

  #trace(what: string): void {
    this.#world.trace(`broker ${this.id} ${what}`);
  }

  #logger(): Logger {
    const write = (fields: object, message: string) => this.#world.trace(`[${this.id}] ${message}`, fields);
    const warn = (fields: object, message: string) => {
      write(fields, message);
      this.#world.onWarning?.(fields, message);
    };
    return { debug: () => {}, info: write, warn, error: write };
  }
}
