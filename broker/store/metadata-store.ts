// How the metadata is stored. The *head* is the one object that says what is committed, as HEAD does in Git. It names a
// snapshot, which lies in chunks beside it, and holds the commits since.
//
// Why it is safe. A commit takes effect by one compare-and-swap of the head, so of two that start from one version at
// most one does. A write that got no answer is repeated from the same version: it either lands now, or conflicts, and
// then the hash in the head tells whether it had landed or another write had. (If a later controller has since built on
// it, it is reported as superseded although it holds, so a caller may conclude nothing from that.)
//
// A snapshot's chunks are all written before the head that names them, and their names hold the snapshot's version and
// checksum. So a crash in between leaves only unused chunks, and a deposed controller cannot overwrite any in use. Only
// chunks of versions before a committed snapshot are removed, and no later head names those. A reader that loses that
// race reads the head again. A head whose chunks fail their checksum, or whose commits do not lead to its hash, is never
// used in part: it counts as lost, and the metadata is rebuilt from the brokers' copies.

import { sleep } from '../host/clock.ts';
import type { Host } from '../host/host.ts';
import { applyCommit, decodeSnapshot, encodeSnapshot } from '../metadata/commits.ts';
import { type ClusterImage, EMPTY_IMAGE } from '../metadata/image.ts';
import { NewerFormatError, readableFormat, refuseNewerFormat } from '../protocol/formats.ts';
import type { ObjectStore, Versioned } from './object-store.ts';
import { chunkNames, chunkVersion, joinSnapshot, type SnapshotReference, splitSnapshot } from './snapshot-chunks.ts';

const MAX_CHANGE_BYTES = 32 * 1024;
const RETRY_MS = 100;

interface Head {
  readonly format: number;
  readonly clusterId: string;
  readonly controllerEpoch: number;
  readonly version: number;
  readonly hash: string;
  readonly snapshot?: SnapshotReference;
  /** The commits since the snapshot. */
  readonly changes: readonly string[];
}

/** Why the head is no longer what this store last saw: a later controller wrote it, or it was deleted or put back. */
export type HeadLoss = 'superseded' | 'lost';

export class StoreClosedError extends Error {}

/**
 * The metadata as one value under compare-and-swap, for one controller. Make one call at a time, except `removeOldChunks`.
 * Calls retry through an outage. They reject with a StoreClosedError after `close`, and with a NewerFormatError on
 * finding what a later release wrote.
 */
export class MetadataStore {
  readonly #host: Pick<Host, 'clock' | 'logger'>;
  readonly #objects: ObjectStore;
  readonly #name: string;
  #head: Versioned<Head> | undefined;
  #needsSnapshot = false;
  #closed = false;

  constructor(host: Pick<Host, 'clock' | 'logger'>, objects: ObjectStore, clusterName: string) {
    this.#host = host;
    this.#objects = objects;
    this.#name = clusterName;
  }

  /** The metadata version of the head's snapshot, or 0 if it has none. */
  get snapshotVersion(): number {
    return this.#head?.body.snapshot?.version ?? 0;
  }

  /** Undefined if the head is missing or damaged. */
  async load(): Promise<ClusterImage | undefined> {
    this.#head = await this.#readHead();
    while (this.#head !== undefined) {
      const image = await this.#assemble(this.#head.body);
      if (image !== undefined) return image;
      // Its chunks may have been removed because a newer head has replaced it.
      const seenVersion: string = this.#head.version;
      this.#head = await this.#readHead();
      if (this.#head?.version === seenVersion) break;
    }
    return undefined;
  }

  /** Makes `image`, which `commit` made of the image with `baseHash`, the head. */
  async commit(baseHash: string, commit: string, image: ClusterImage): Promise<'committed' | HeadLoss> {
    const body = await this.#nextHead(baseHash, commit, image);
    for (;;) {
      // A write that failed may still land. Repeating it from the same version settles that either way.
      const written = await this.#retry(() => this.#objects.write('state', this.#name, body, this.#head));
      const found = written === 'conflict' ? await this.#readHead() : { ...written, body };
      if (found?.body.hash === body.hash) {
        this.#head = found;
        return 'committed';
      }
      const verdict = this.#compare(found);
      if (verdict !== 'current') return verdict;
    }
  }

  /** Whether the head is still the one that this store last read or wrote. */
  async verify(): Promise<'current' | HeadLoss> {
    return this.#compare(await this.#readHead());
  }

  /** Resolves to false if the present snapshot lacks a chunk. The next commit then writes a new snapshot. */
  async removeOldChunks(): Promise<boolean> {
    const snapshot = this.#head?.body.snapshot;
    if (snapshot === undefined) return true;
    const names = await this.#retry(() => this.#objects.listStates());
    for (const name of names) {
      const version = chunkVersion(this.#name, name);
      if (version !== undefined && version < snapshot.version) await this.#retry(() => this.#objects.removeState(name));
    }
    const whole = chunkNames(this.#name, snapshot).every((name) => names.includes(name));
    this.#needsSnapshot ||= !whole;
    return whole;
  }

  close(): void {
    this.#closed = true;
  }

  #compare(found: Versioned<Head> | undefined): 'current' | HeadLoss {
    const known = this.#head?.body;
    if (found?.body.hash === known?.hash) {
      // The same metadata, though others may have changed the object's labels, and so its version.
      this.#head = found;
      return 'current';
    }
    return found !== undefined && found.body.controllerEpoch > (known?.controllerEpoch ?? 0) ? 'superseded' : 'lost';
  }

  async #nextHead(baseHash: string, commit: string, image: ClusterImage): Promise<Head> {
    const { format, clusterId, controllerEpoch, version, hash } = image;
    const identity = { format, clusterId, controllerEpoch, version, hash };
    const previous = this.#head?.body;
    if (baseHash === (previous?.hash ?? EMPTY_IMAGE.hash) && !this.#needsSnapshot) {
      const changes = [...(previous?.changes ?? []), commit];
      const changeBytes = changes.reduce((sum, change) => sum + change.length, 0);
      const snapshot = previous?.snapshot;
      if (changeBytes <= MAX_CHANGE_BYTES) return { ...identity, ...(snapshot && { snapshot }), changes };
    }
    this.#needsSnapshot = false;
    const { reference, chunks } = splitSnapshot(image, encodeSnapshot(image));
    // A name fixes its content, so a conflict means that the chunk is there.
    const writes = chunkNames(this.#name, reference).map((name, index) =>
      this.#retry(() => this.#objects.write('state', name, chunks[index] ?? {}, undefined)),
    );
    await Promise.all(writes);
    return { ...identity, snapshot: reference, changes: [] };
  }

  async #assemble(head: Head): Promise<ClusterImage | undefined> {
    try {
      readableFormat(`ClusterState ${this.#name}`, head.format);
      const base = head.snapshot === undefined ? EMPTY_IMAGE : await this.#readSnapshot(head.snapshot);
      const image = head.changes.reduce(
        (last, text) => applyCommit(last, text, `ClusterState ${this.#name}`).image,
        base,
      );
      if (image.hash !== head.hash) throw new Error('its changes do not lead to its hash');
      this.#needsSnapshot = false;
      return image;
    } catch (error) {
      if (error instanceof NewerFormatError || error instanceof StoreClosedError) throw error;
      this.#host.logger.warn({ cause: String(error) }, 'cannot read the metadata from its head');
      this.#needsSnapshot = true;
      return undefined;
    }
  }

  async #readSnapshot(reference: SnapshotReference): Promise<ClusterImage> {
    const chunks = [];
    for (const name of chunkNames(this.#name, reference)) {
      const chunk = await this.#read(name);
      if (chunk === undefined) throw new Error(`chunk ${name} is missing`);
      chunks.push(chunk.body);
    }
    const text = joinSnapshot(reference, chunks);
    if (text === undefined) throw new Error(`snapshot ${reference.version} fails its checksum`);
    return decodeSnapshot(text, `snapshot ${reference.version} of ClusterState ${this.#name}`);
  }

  #readHead(): Promise<Versioned<Head> | undefined> {
    return this.#read(this.#name) as Promise<Versioned<Head> | undefined>;
  }

  async #read(name: string): Promise<Versioned<object> | undefined> {
    const found: Versioned<{ format?: unknown }> | undefined = await this.#retry(() =>
      this.#objects.read('state', name),
    );
    refuseNewerFormat(`ClusterState ${name}`, found?.body.format);
    return found;
  }

  async #retry<Result>(call: () => Promise<Result>): Promise<Result> {
    for (let attempt = 0; !this.#closed; attempt++) {
      try {
        const result = await call();
        if (!this.#closed) return result;
      } catch (error) {
        if (error instanceof NewerFormatError) throw error;
        if (attempt % 100 === 0) this.#host.logger.warn({ cause: String(error) }, 'the metadata store does not answer');
        await sleep(this.#host.clock, RETRY_MS);
      }
    }
    throw new StoreClosedError();
  }
}
