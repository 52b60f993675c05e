import type { Host } from '../host/host.ts';
import type { BasicContext, Part, RunningPart } from '../lifecycle/part.ts';
import type { VolumeState } from './membership.ts';
import { MetadataCopy } from './metadata-copy.ts';
import { VolumeIdentity } from './volume-identity.ts';

interface Needs extends Pick<BasicContext, 'brokerId' | 'config'> {
  readonly machine: Host;
}

export interface WithVolume {
  readonly volume: VolumeState;
  /** The format in which the volume's files are written. */
  readonly volumeFormat: number;
}

/** Checks that the volume is this broker's to use, and reads its copy of the metadata. */
export const volumePart: Part<Needs, WithVolume> = {
  name: 'volume',
  start({ machine, config, brokerId }): RunningPart<WithVolume> {
    const identity = new VolumeIdentity(machine.disk, config['log.dirs'], brokerId);
    identity.load();
    const copy = new MetadataCopy(machine, config['log.dirs']);
    copy.load();
    return {
      provides: {
        volume: { copy, identity },
        get volumeFormat(): number {
          return identity.format;
        },
      },
      close: () => copy.close(),
    };
  },
};
