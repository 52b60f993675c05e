import type { Host } from '../host/host.ts';
import type { MetadataDelta } from '../metadata/delta.ts';
import type { BrokerState } from '../metadata/entities/brokers.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';

/**
 * One of the things that a broker is made of. `broker/parts.ts` lists them. A part is given what the parts before it
 * provide, and `Needs` names the few of those things that it uses.
 */
export interface Part<Needs, Provides = object> {
  readonly name: string;
  /** One that throws or rejects must first release what it has taken. */
  readonly start: (needs: Needs) => RunningPart<Provides> | Promise<RunningPart<Provides>>;
}

export interface RunningPart<Provides = object> {
  /** For the parts after it. A getter stays a getter, and must not use `this`. */
  readonly provides?: Provides;
  /**
   * The metadata or this broker's registration has changed since the part started, or since the last call. Parts hear
   * of it in the order of the list and within one turn of the loop, so no client sees a change that is half applied.
   */
  onMetadata?(delta: MetadataDelta, status: RegistrationStatus): void;
  /** Ends its own work. Parts stop in reverse order. */
  stop?(): void | Promise<void>;
  /** Releases what others may have used until they stopped. Parts close in reverse order, once all have stopped. */
  close?(): void | Promise<void>;
}

export interface RegistrationStatus {
  /** The registration of this run of the broker, once it is committed. */
  readonly own: BrokerState | undefined;
  /** Why the broker must not act on its copy of the metadata, if it must not. */
  readonly suspension: string | undefined;
}

export function isRegistered({ own, suspension }: RegistrationStatus): boolean {
  return own !== undefined && suspension === undefined;
}

/** What nearly every part, handler and route needs. */
export interface BasicContext {
  readonly brokerId: number;
  readonly config: BrokerConfig;
  readonly host: Host;
  /** The newest image: read it anew for each use. */
  readonly image: ClusterImage;
  /** Whether this run of the broker is registered, so that `image` is current and its roles in it are real. */
  readonly registered: boolean;
}

/** Lets the part that owns a port find what the parts have declared for that port. */
export interface PartDirectory<Declared> {
  readonly all: readonly (Declared & { readonly name: string })[];
  /** What the part was given and what it provides. Undefined until it has started. */
  contextOf(part: object): object | undefined;
}
