import type { Timer } from '../host/clock.ts';
import type { MetadataDelta } from '../metadata/delta.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { BasicContext, Part, RegistrationStatus, RunningPart } from './part.ts';

const LOAD_ATTEMPTS = 5;
const RETRY_MS = 1000;

/** Calls `load`. The simulator has its own, since a real import takes a time that no seed can replay. */
export type CodeLoader = <Code>(load: () => Promise<Code>) => Promise<Code>;

export interface LoaderContext extends Pick<BasicContext, 'host' | 'image'> {
  readonly loadCode?: CodeLoader;
}

interface Definition<Name extends string, Needs, Provides> {
  /** The later parts find it under this name. */
  readonly name: Name;
  /** It is asked at every change until it holds, so it must be cheap. Once loaded, a part stays until the broker stops. */
  isWanted(image: ClusterImage): boolean;
  /** A dynamic import. `start` reads the metadata as it is then, and `onMetadata` tells of what changes afterwards. */
  readonly load: () => Promise<{ readonly start: (needs: Needs) => RunningPart<Provides> }>;
}

/** What an optional part provides, once it is loaded. */
export interface Optional<Provides> {
  /** Undefined while it is not loaded. */
  readonly current: Provides | undefined;
  /** Loads it even if the metadata does not want it yet. Undefined if the broker stops first. */
  load(): Promise<Provides | undefined>;
}

/** A part whose code is loaded when it is first wanted. It hears of changes, and stops, at its place in the list. */
export function optionalPart<Name extends string, Needs, Provides>(
  definition: Definition<Name, Needs, Provides>,
): Part<Needs & LoaderContext, Record<Name, Optional<Provides>>> & Pick<typeof definition, 'load'> {
  return {
    name: definition.name,
    load: definition.load,
    start(needs): RunningPart<Record<Name, Optional<Provides>>> {
      const loader = new Loader(definition, needs);
      loader.loadIfWanted();
      return {
        provides: { [definition.name]: loader as Optional<Provides> } as Record<Name, Optional<Provides>>,
        onMetadata: (delta, status) => loader.onMetadata(delta, status),
        stop: () => loader.stop(),
        close: () => loader.close(),
      };
    },
  };
}

class Loader<Needs, Provides> implements Optional<Provides> {
  readonly #definition: Definition<string, Needs, Provides>;
  readonly #needs: Needs & LoaderContext;
  #running: RunningPart<Provides> | undefined;
  #loading: Promise<Provides | undefined> | undefined;
  #settle: ((provides: Provides | undefined) => void) | undefined;
  #retry: Timer | undefined;
  #isStopped = false;

  constructor(definition: Definition<string, Needs, Provides>, needs: Needs & LoaderContext) {
    this.#definition = definition;
    this.#needs = needs;
  }

  get current(): Provides | undefined {
    return this.#running?.provides;
  }

  load(): Promise<Provides | undefined> {
    if (this.#isStopped) return Promise.resolve(this.current);
    this.#loading ??= new Promise((resolve) => {
      this.#settle = resolve;
      this.#attempt(1);
    });
    return this.#loading;
  }

  loadIfWanted(): void {
    if (this.#loading === undefined && this.#definition.isWanted(this.#needs.image)) void this.load();
  }

  onMetadata(delta: MetadataDelta, status: RegistrationStatus): void {
    if (this.#running === undefined) this.loadIfWanted();
    else this.#running.onMetadata?.(delta, status);
  }

  /** It does not wait for a load, whose code is then never started. */
  stop(): void | Promise<void> {
    this.#isStopped = true;
    this.#retry?.cancel();
    this.#settle?.(undefined);
    return this.#running?.stop?.();
  }

  close(): void | Promise<void> {
    return this.#running?.close?.();
  }

  #attempt(attempt: number): void {
    const { load } = this.#definition;
    const { host, loadCode } = this.#needs;
    // In a turn of its own, so that what a start throws stops the broker as any broken invariant does.
    (loadCode ? loadCode(load) : load()).then(
      ({ start }) => host.clock.soon(() => this.#start(start)),
      (error) => host.clock.soon(() => this.#onFailed(attempt, error)),
    );
  }

  #start(start: (needs: Needs) => RunningPart<Provides>): void {
    if (this.#isStopped) return;
    this.#running = start(this.#needs);
    this.#needs.host.logger.debug({ part: this.#definition.name }, 'loaded a part');
    this.#settle?.(this.current);
  }

  /**
   * The cause may pass, as a lack of file descriptors does. But Node 20 remembers a failed import, and a broker that
   * ran on without the part would keep its duties from the brokers that can do them. So in the end it stops.
   */
  #onFailed(attempt: number, cause: unknown): void {
    if (this.#isStopped) return;
    const { name } = this.#definition;
    const { clock, logger } = this.#needs.host;
    if (attempt === LOAD_ATTEMPTS) throw new Error(`cannot load the part ${name}: ${cause}`, { cause });
    logger.error({ part: name, cause: String(cause) }, 'cannot load a part, and will try again');
    this.#retry = clock.after(RETRY_MS, () => this.#attempt(attempt + 1));
  }
}
