import { isDeepStrictEqual } from 'node:util';
import type { Logger } from '../../broker/host/logger.ts';
import { type Kind, type KubeObject, keyOf, type ObjectName, RESOURCES, type Stored } from '../../kube/objects.ts';
import { type IndexReader, ObjectIndex } from './object-index.ts';
import { OwnWrites } from './own-writes.ts';
import { type ListReason, type WatchApi, WatchLoop } from './watch-loop.ts';

/** A watch that works has brought a change by then. */
const MAX_LAG_MS = 10_000;

/** Declared as a method, so that an informer of one kind may stand for one of a more general kind. */
type Listener<Body> = { call(object: Stored<Body>): void }['call'];

export interface InformerOptions<Body> {
  /** None stands for all. */
  readonly namespaces?: readonly string[];
  readonly labelSelector?: string;
  /** Drops from an object what need not be kept. By default, its managed fields. */
  readonly trim?: (object: Stored<Body>) => void;
}

/** An informer of any kind. */
export type Cache = Pick<
  Informer,
  'kind' | 'start' | 'stop' | 'isCurrent' | 'staleMs' | 'size' | 'lists' | 'onRewind' | 'distrust'
>;

/** They are often the larger part of an object. */
export function dropManagedFields({ metadata }: Stored): void {
  delete metadata.managedFields;
}

/** A copy of the objects of one kind, kept current by a watch. */
export class Informer<Body extends KubeObject = KubeObject> {
  readonly kind: Kind;
  /** How often it has listed. */
  readonly lists: Partial<Record<ListReason, number>> = {};
  /** One for each namespace, or one for all, whose key is undefined. */
  readonly #loops = new Map<string | undefined, WatchLoop<Body>>();
  /** By namespace, then by name. */
  readonly #objects = new Map<string | undefined, Map<string, Stored<Body>>>();
  readonly #indexes: Record<'set' | 'delete', Listener<Body>>[] = [];
  readonly #ownWrites = new OwnWrites<Stored<Body>>();
  readonly #trim: Listener<Body>;
  readonly #changeListeners: Listener<Body>[] = [];
  readonly #addListeners: (() => void)[] = [];
  readonly #rewindListeners: (() => void)[] = [];
  readonly #outdatedSinceMs = new WeakMap<Stored<Body>, number>();

  constructor(api: WatchApi, log: Logger, kind: Kind, options: InformerOptions<Body> = {}) {
    const { namespaces = [], labelSelector = '', trim = dropManagedFields } = options;
    this.kind = kind;
    this.#trim = trim;
    for (const namespace of namespaces.length === 0 ? [undefined] : namespaces) {
      const loop = new WatchLoop<Body>(
        api,
        log,
        { kind, namespace, labelSelector },
        {
          // Only some lists name the kind of each item, which must compare equal to what a watch has brought.
          trim: (object) => trim(Object.assign(object, { apiVersion: RESOURCES[kind].apiVersion, kind })),
          replace: (objects, reason) => this.#replace(namespace, objects, reason),
          set: (object) => this.#set(object),
          delete: (object) => this.#delete(object),
          onRewind: () => this.#rewound(),
        },
      );
      this.#loops.set(namespace, loop);
    }
  }

  /** The longest that a part of it has not been kept current. Undefined while all is. */
  get staleMs(): number | undefined {
    const stale = [...this.#loops.values()].flatMap(({ staleMs }) => staleMs ?? []);
    return stale.length === 0 ? undefined : Math.max(...stale);
  }

  get size(): number {
    return [...this.#objects.values()].reduce((sum, { size }) => sum + size, 0);
  }

  isCurrent(namespace: string): boolean {
    return (this.#loops.get(namespace) ?? this.#loops.get(undefined))?.staleMs === undefined;
  }

  start(): void {
    for (const loop of this.#loops.values()) loop.start();
  }

  stop(): void {
    for (const loop of this.#loops.values()) loop.stop();
  }

  /** Makes it stale until it has listed again. */
  distrust(): void {
    for (const loop of this.#loops.values()) loop.distrust();
  }

  /** Tells that the API server has another state of `cached`. If the watch does not bring that, it has lost its place. */
  foundOutdated(cached: Stored<Body>): void {
    const sinceMs = this.#outdatedSinceMs.get(cached) ?? performance.now();
    this.#outdatedSinceMs.set(cached, sinceMs);
    if (performance.now() - sinceMs >= MAX_LAG_MS) this.#rewound();
  }

  /** Calls `listener` for each object that is added, changed or deleted. */
  onChange(listener: (object: Stored<Body>) => void): void {
    this.#changeListeners.push(listener);
  }

  onAdd(listener: () => void): void {
    this.#addListeners.push(listener);
  }

  /** Calls `listener` on any sign that the API server has gone back in time. */
  onRewind(listener: () => void): void {
    this.#rewindListeners.push(listener);
  }

  /** It follows the watch, as `list` does. Call it before `start`. */
  indexBy(indexKeyOf: (object: Stored<Body>) => string): IndexReader<Body> {
    const index = new ObjectIndex(indexKeyOf);
    this.#indexes.push(index);
    return index;
  }

  get(name: ObjectName): Stored<Body> | undefined {
    const cached = this.#cached(name);
    return cached && this.#ownWrites.latest(cached);
  }

  /** Makes `get` give the result of a write until the watch has caught up with it. */
  wrote(before: Stored<Body>, after: Stored<Body>): void {
    this.#trim(after);
    const cached = this.#cached(before.metadata);
    if (cached !== undefined) this.#ownWrites.add(cached, before, after);
  }

  list(namespace?: string): readonly Stored<Body>[] {
    if (namespace !== undefined) return [...(this.#objects.get(namespace)?.values() ?? [])];
    return [...this.#objects.values()].flatMap((objects) => [...objects.values()]);
  }

  #cached({ namespace, name }: ObjectName): Stored<Body> | undefined {
    return this.#objects.get(namespace)?.get(name);
  }

  #replace(namespace: string | undefined, objects: readonly Stored<Body>[], reason: ListReason): void {
    this.lists[reason] = (this.lists[reason] ?? 0) + 1;
    // A restore may have undone them, and brought back the very versions that they replaced.
    this.#ownWrites.clear();
    const listed = new Set(objects.map(({ metadata }) => keyOf(metadata)));
    for (const object of this.list(namespace)) if (!listed.has(keyOf(object.metadata))) this.#delete(object);
    // After a restore, equal versions no longer mean equal objects.
    for (const object of objects) if (!isDeepStrictEqual(this.#cached(object.metadata), object)) this.#set(object);
  }

  #set(object: Stored<Body>): void {
    const { namespace, name } = object.metadata;
    const isNew = this.#cached(object.metadata) === undefined;
    this.#objects.set(namespace, (this.#objects.get(namespace) ?? new Map()).set(name, object));
    for (const index of this.#indexes) index.set(object);
    this.#ownWrites.seen(object);
    if (isNew) for (const listener of this.#addListeners) listener();
    for (const listener of this.#changeListeners) listener(object);
  }

  #delete(object: Stored<Body>): void {
    const { namespace, name } = object.metadata;
    const objects = this.#objects.get(namespace);
    objects?.delete(name);
    if (objects?.size === 0) this.#objects.delete(namespace);
    for (const index of this.#indexes) index.delete(object);
    this.#ownWrites.forget(object);
    for (const listener of this.#changeListeners) listener(object);
  }

  #rewound(): void {
    this.distrust();
    for (const listener of this.#rewindListeners) listener();
  }
}
