import type { Kind, ObjectStore, Versioned } from '../../broker/store/object-store.ts';
import type { Dice } from './dice.ts';
import type { Scheduler, SimulatedProcess } from './scheduler.ts';
import type { SimulatedNetwork } from './simulated-network.ts';

export const API_MACHINE = 'api';
const TIMEOUT_MS = 5000;

type Stored = Map<string, { version: string; json: string }>;

/** Compare-and-swap objects, behind a server that may be slow, frozen or gone. */
export class SimulatedApiServer {
  /** A frozen server takes requests in, and carries them out when it thaws, however late. */
  mode: 'up' | 'refusing' | 'frozen' = 'up';
  maxLatencyMs = 10;
  /** The share of calls whose caller gets an error, while the call lands some time later. */
  lateRate = 0;
  readonly writes = { lease: 0, state: 0 };
  calls = 0;
  readonly #scheduler: Scheduler;
  readonly #dice: Dice;
  readonly #network: SimulatedNetwork;
  #objects: Stored = new Map();
  #lastVersion = 0;

  constructor(scheduler: Scheduler, dice: Dice, network: SimulatedNetwork) {
    this.#scheduler = scheduler;
    this.#dice = dice;
    this.#network = network;
  }

  get names(): string[] {
    return [...this.#objects.keys()];
  }

  backUp(): Stored {
    return new Map(this.#objects);
  }

  /** With no backup, as when the namespace is recreated. */
  restore(backup: Stored = new Map()): void {
    this.#objects = new Map(backup);
  }

  delete(kind: Kind, name: string): void {
    this.#objects.delete(`${kind}/${name}`);
  }

  of(process: SimulatedProcess): ObjectStore {
    return {
      read: (kind, name) => this.#call(process, () => this.#read(kind, name)),
      write: (kind, name, body, previous) => {
        const json = JSON.stringify(body);
        process.loop.spendOnMessage(json.length);
        return this.#call(process, () => {
          if (this.#objects.get(`${kind}/${name}`)?.version !== previous?.version) return 'conflict';
          this.writes[kind]++;
          this.#objects.set(`${kind}/${name}`, { version: String(++this.#lastVersion), json });
          return this.#read(kind, name);
        });
      },
      removeState: (name) => this.#call(process, () => this.delete('state', name)),
      listStates: () => this.#call(process, () => this.names.flatMap((key) => key.split('state/')[1] ?? [])),
    };
  }

  #read(kind: Kind, name: string): Versioned<never> | undefined {
    const stored = this.#objects.get(`${kind}/${name}`);
    return stored && { version: stored.version, body: JSON.parse(stored.json) as never };
  }

  #call<Result>(process: SimulatedProcess, operation: () => Result): Promise<Result> {
    this.calls++;
    const latencyMs = () => this.#dice.spread(0.5, this.maxLatencyMs);
    return new Promise((resolve, reject) => {
      const timer = process.after(TIMEOUT_MS, () => reject(new Error('the API server did not answer')));
      const fail = () => process.later(latencyMs(), () => reject(new Error('the connection to the API server broke')));
      const arrive = () => {
        if (this.mode === 'frozen') return void this.#scheduler.after(this.#dice.spread(100, 400), arrive);
        if (this.mode === 'refusing') return fail();
        const result = operation();
        if (!this.#network.carries(API_MACHINE, process.machine)) return;
        process.later(latencyMs(), () => {
          timer.cancel();
          resolve(result);
        });
      };
      if (!this.#network.carries(process.machine, API_MACHINE)) return;
      if (this.lateRate > 0 && this.#dice.chance(this.lateRate)) {
        fail();
        this.#scheduler.at(process.nowMs() + this.#dice.spread(1, 2 * TIMEOUT_MS), operation);
      } else this.#scheduler.at(process.nowMs() + latencyMs(), arrive);
    });
  }
}
