import { formatAddress } from '../../broker/host/network.ts';
import type { Pulse, PulseKeys, Pulses } from '../../broker/host/pulses.ts';
import type { SimulatedProcess } from './scheduler.ts';
import type { SimulatedNetwork } from './simulated-network.ts';

/** The addon's thread: it answers for a process that is not frozen, however busy its loop is. */
export class SimulatedPulses {
  /** Machines whose brokers start without the addon. */
  readonly lackingAddon = new Set<string>();
  /** Cuts then stop only TCP. */
  passesCuts = false;
  readonly #network: SimulatedNetwork;
  readonly #servers = new Map<string, { process: SimulatedProcess; keys: PulseKeys; beatMs: number }>();

  constructor(network: SimulatedNetwork) {
    this.#network = network;
  }

  of(process: SimulatedProcess): Pulses {
    const network = this.#network;
    return {
      serve: async (address, keys) => {
        if (this.lackingAddon.has(process.machine)) return undefined;
        const server = { process, keys, beatMs: process.nowMs() };
        this.#servers.set(formatAddress(address), server);
        return {
          noteBeat: () => {
            server.beatMs = process.nowMs();
          },
          close: () => void this.#servers.delete(formatAddress(address)),
        };
      },
      take: (address, keys, timeoutMs) =>
        new Promise((resolve) => {
          const timer = process.after(timeoutMs, () => resolve(undefined));
          const thereMs = network.latencyMs() + network.delayMs(process.machine, address.host);
          network.scheduler.at(process.nowMs() + thereMs, () => {
            const isReached =
              this.passesCuts ||
              (network.carries(process.machine, address.host) && network.carries(address.host, process.machine));
            const pulse = isReached ? this.#pulseAt(formatAddress(address), keys) : undefined;
            if (pulse === undefined) return;
            process.later(network.latencyMs() + network.delayMs(address.host, process.machine), () => {
              timer.cancel();
              resolve(pulse);
            });
          });
        }),
    };
  }

  #pulseAt(address: string, keys: PulseKeys): Pulse | undefined {
    const server = this.#servers.get(address);
    if (!server?.process.isRunning || !server.keys.question.equals(keys.question)) return undefined;
    const { usage, aheadMs } = server.process.loop;
    return { sinceBeatMs: this.#network.scheduler.nowMs - server.beatMs, cpuMs: usage.busyMs - aheadMs };
  }
}
