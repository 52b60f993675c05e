import { ListWatch, Watch } from '@kubernetes/client-node';
import type { Logger } from '../../broker/host/logger.ts';
import type { KubeApi } from './api.ts';
import { collectionPath, type Kind, type KubeObject, type ObjectName, type Stored } from './objects.ts';
import { OwnWrites } from './own-writes.ts';

const RESTART_DELAY_MS = 2000;

/** A copy of all objects of one kind, kept current by a watch. */
export class Informer<Body extends KubeObject = KubeObject> {
  readonly kind: Kind;
  readonly #cache: ListWatch<Stored<Body>>;
  readonly #ownWrites = new OwnWrites<Stored<Body>>();
  readonly #log: Logger;
  #restart: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(api: KubeApi, log: Logger, kind: Kind, labelSelector?: string) {
    this.kind = kind;
    this.#log = log;
    const list = (): Promise<{ items: Stored<Body>[] }> => api.list<Body>(kind, undefined, labelSelector);
    // The client backs off for up to 30 s after each watch that saw no event, and notices nothing meanwhile.
    const options = { delayFn: (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 500)) };
    this.#cache = new ListWatch(
      collectionPath(kind),
      new Watch(api.config),
      list,
      false,
      labelSelector,
      undefined,
      options,
    );
    this.#cache.on('error', (error: Error) => this.#restartAfter(error));
    this.onChange((object) => this.#ownWrites.seen(object));
    this.#cache.on('delete', (object: Stored<Body>) => this.#ownWrites.forget(object));
    // Often the larger part of an object, and never read.
    this.onChange((object) => delete object.metadata.managedFields);
  }

  /** Whether a list has arrived and is being kept current. Until then, absence means nothing. */
  get synced(): boolean {
    return this.#cache.latestResourceVersion() !== '';
  }

  start(): void {
    this.#cache.start().catch((error: Error) => this.#restartAfter(error));
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#restart);
    void this.#cache.stop();
  }

  /** Calls `listener` for each object that is added, changed or deleted. */
  onChange(listener: (object: Stored<Body>) => void): void {
    this.#cache.on('change', listener);
  }

  onAdd(listener: () => void): void {
    this.#cache.on('add', listener);
  }

  get({ namespace, name }: ObjectName): Stored<Body> | undefined {
    const cached = this.#cache.get(name, namespace);
    return cached && this.#ownWrites.latest(cached);
  }

  /** Makes `get` give the result of a write until the watch has caught up with it. */
  wrote(before: Stored<Body>, after: Stored<Body>): void {
    delete after.metadata.managedFields;
    const cached = this.#cache.get(before.metadata.name, before.metadata.namespace);
    if (cached !== undefined) this.#ownWrites.add(cached, before, after);
  }

  list(namespace?: string): readonly Stored<Body>[] {
    return this.#cache.list(namespace);
  }

  /** The client's watch stays stopped after an error, until it is started again. */
  #restartAfter(error: Error): void {
    if (this.#stopped) return;
    this.#log.warn({ kind: this.kind, error: error.message }, 'a watch failed and will be restarted');
    clearTimeout(this.#restart);
    this.#restart = setTimeout(() => this.start(), RESTART_DELAY_MS);
  }
}
