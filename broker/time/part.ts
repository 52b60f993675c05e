import type { Host } from '../host/host.ts';
import type { RunningPart } from '../lifecycle/part.ts';
import { type BasicContext, isRegistered, type Part } from '../lifecycle/part.ts';
import type { WithCalls } from '../peer/part.ts';
import { leaseName, type ObjectStore } from '../store/object-store.ts';
import { ClockWatch } from './clock-watch.ts';
import { ClusterClock } from './cluster-clock.ts';
import { TimeFile } from './time-file.ts';

interface ClockNeeds extends Pick<BasicContext, 'config'> {
  readonly machine: Host;
  readonly volumeFormat: number;
}

interface WithClock {
  readonly host: Host & { readonly clock: ClusterClock };
  readonly timeFile: TimeFile;
  /** How far this machine's clock is ahead of the cluster's time. Undefined until it has been compared with another. */
  readonly clockSkewMs: number | undefined;
}

/** Gives the later parts a host whose clock tells the cluster's time. */
export const clockPart: Part<ClockNeeds, WithClock> = {
  name: 'clock',
  start(needs): RunningPart<WithClock> {
    const { machine, config } = needs;
    const clock = new ClusterClock(machine.clock);
    const timeFile = new TimeFile(machine, config['log.dirs'], clock, () => needs.volumeFormat);
    timeFile.load();
    return {
      provides: {
        host: { ...machine, clock },
        timeFile,
        get clockSkewMs(): number | undefined {
          return clock.skewMs;
        },
      },
    };
  },
};

/** Keeps that clock in step with the other brokers'. */
export const clockWatchPart: Part<BasicContext & WithClock & WithCalls & { readonly objects: ObjectStore }> = {
  name: 'clock watch',
  start(needs): RunningPart {
    const { brokerId, host, config, calls, objects, timeFile } = needs;
    const watch = new ClockWatch({
      brokerId,
      node: config['broker.node.name'] ?? undefined,
      clock: host.clock,
      file: timeFile,
      logger: host.logger,
      calls,
      image: () => needs.image,
      readLease: async () => (await objects.read('lease', leaseName(config['cluster.name'])))?.body,
    });
    return {
      onMetadata(_, status): void {
        if (isRegistered(status)) watch.followBrokers();
      },
      close: () => watch.stop(),
    };
  },
};
