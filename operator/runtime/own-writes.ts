import { keyOf, type Stored } from '../../kube/objects.ts';

/** A watch runs a moment behind. Without this, a reconciler would find its last write missing and make it again. */
export class OwnWrites<Item extends Stored> {
  readonly #byKey = new Map<string, { readonly replaced: Set<string | undefined>; readonly latest: Item }>();

  /** `after` directly followed `before`, because the write named that version. */
  add(cached: Item, before: Item, after: Item): void {
    const key = keyOf(before.metadata);
    const replaced = (this.#byKey.get(key)?.replaced ?? new Set()).add(before.metadata.resourceVersion);
    if (replaced.has(cached.metadata.resourceVersion)) this.#byKey.set(key, { replaced, latest: after });
  }

  latest(cached: Item): Item {
    const written = this.#byKey.get(keyOf(cached.metadata));
    return written?.replaced.has(cached.metadata.resourceVersion) ? written.latest : cached;
  }

  seen(cached: Item): void {
    if (this.latest(cached) === cached) this.forget(cached);
  }

  clear(): void {
    this.#byKey.clear();
  }

  forget({ metadata }: Item): void {
    this.#byKey.delete(keyOf(metadata));
  }
}
