import type { AdminPortOpener } from './admin/port-part.ts';
import type { ControllerEvent } from './controller-api/events.ts';
import type { Host } from './host/host.ts';
import type { CodeLoader } from './lifecycle/optional-part.ts';
import type { BasicContext, PartDirectory, RegistrationStatus } from './lifecycle/part.ts';
import type { Readiness } from './lifecycle/readiness.ts';
import type { MetadataDelta } from './metadata/delta.ts';
import type { ListedPart } from './part-list.ts';
import type { Certificates } from './security/security.ts';
import type { BrokerConfig } from './settings/broker-config.ts';
import type { ObjectStore } from './store/object-store.ts';

/** All that a broker touches. A real process and the simulator each pass their own. */
export interface BrokerOptions {
  readonly config: BrokerConfig;
  /** The parts get it as `host`, with the cluster's time in place of this machine's. */
  readonly machine: Host;
  readonly objects: ObjectStore;
  /** What brokers prove to each other: the cluster's secret, and during a rotation the next one. */
  readonly secrets: readonly [string, ...string[]];
  /** For what must stay the same through a rotation, such as unknown users' salts. By default, the cluster's secret. */
  readonly seed?: string;
  /** Whether it holds a next secret or a next admin token. */
  readonly isRotating?: boolean;
  /** About how much of its logs the page cache can hold. */
  readonly cacheBytes: number;
  readonly certificates?: Certificates;
  readonly openAdminPort?: AdminPortOpener;
  readonly loadCode?: CodeLoader;
  readonly onControllerEvent?: (event: ControllerEvent) => void;
}

/** What the first part is given. */
export interface RootContext extends BrokerOptions, Omit<BasicContext, 'host'> {
  readonly parts: PartDirectory<ListedPart>;
  readiness(): Readiness;
  /** Sets `image` and `registered`, and tells the parts. Only the membership calls it. */
  publishMetadata(delta: MetadataDelta, status: RegistrationStatus): void;
}
