import { randomId } from '../host/random.ts';
import { applyCommit, encodeCommit } from '../metadata/commits.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { HeadLoss, MetadataStore } from '../store/metadata-store.ts';
import type { ControllerContext } from './context.ts';
import { CommitBuilder } from './decisions/commit-builder.ts';
import { LogEnds } from './decisions/log-ends.ts';
import type { FirstCommit } from './decisions/rebuild.ts';

const MAX_WAITING_DECISIONS = 10_000;
const VERIFY_EVERY_MS = 5000;
/** A controller that is just loading the older snapshot gets the time to finish. */
const CLEAN_UP_AFTER_MS = 10_000;
const CLEAN_UP_EVERY_MS = 300_000;

/** Adds to the next commit. What it returns is called once that commit is confirmed. */
export type Decision = (commit: CommitBuilder) => (() => void) | undefined;

export interface CommitListener {
  /** Runs first in every round. */
  review(commit: CommitBuilder): void;
  onCommitted(previousHash: string, text: string, commit: CommitBuilder, durationMs: number): void;
}

/** One controller epoch: plans commits, one in flight at a time. Nothing that it plans shows before it is confirmed. */
export class CommitLoop {
  readonly logEnds = new LogEnds();
  readonly controllerEpoch: number;
  /** The last confirmed version. */
  image: ClusterImage;
  /** When the call to the store that is in flight began. */
  busySinceMs: number | undefined;
  readonly #host: ControllerContext['host'];
  readonly #store: MetadataStore;
  readonly #listener: CommitListener;
  readonly #first: CommitBuilder;
  #decisions: Decision[] = [];
  #woken = false;
  #onWake: (() => void) | undefined;
  #stopped = false;
  #verifiedMs = 0;
  #cleanUpAtMs = 0;
  #isCleaningUp = false;
  /** The stored snapshot lacks a chunk, and a commit writes a new one. */
  #mustCommit = false;

  constructor(host: ControllerContext['host'], store: MetadataStore, first: FirstCommit, listener: CommitListener) {
    this.#host = host;
    this.#store = store;
    this.#listener = listener;
    this.#first = first.commit;
    this.image = first.base;
    this.controllerEpoch = first.controllerEpoch;
  }

  async run(): Promise<HeadLoss | 'stopped'> {
    this.#cleanUpAtMs = this.#host.clock.nowMs() + CLEAN_UP_AFTER_MS;
    let head = await this.#commit(this.#first);
    while (head === 'current') {
      await this.#whenWoken();
      if (this.#stopped) return 'stopped';
      head = await this.#round();
    }
    return head;
  }

  /** False if too much is waiting. */
  submit(decide: Decision): boolean {
    if (this.#decisions.length >= MAX_WAITING_DECISIONS) return false;
    this.#decisions.push(decide);
    this.wake();
    return true;
  }

  wake(): void {
    this.#woken = true;
    this.#onWake?.();
  }

  /** Ends the loop once the commit in flight is settled. */
  stop(): void {
    this.#stopped = true;
    this.wake();
  }

  async #whenWoken(): Promise<void> {
    if (!this.#woken) {
      await new Promise<void>((resolve) => {
        this.#onWake = resolve;
      });
    }
    // What arrives in the same turn of the event loop joins the same commit.
    await new Promise<void>((resolve) => this.#host.clock.soon(resolve));
    this.#onWake = undefined;
    this.#woken = false;
  }

  async #round(): Promise<'current' | HeadLoss> {
    const commit = new CommitBuilder(this.image, this.logEnds);
    this.#listener.review(commit);
    const afterwards = this.#decisions.splice(0).map((decide) => decide(commit));
    let head: 'current' | HeadLoss = 'current';
    const hasChanges = commit.finish().length > 0 || commit.image.format !== this.image.format;
    if (hasChanges || this.#mustCommit) head = await this.#commit(commit);
    else if (this.#host.clock.nowMs() - this.#verifiedMs >= VERIFY_EVERY_MS)
      head = await this.#call(this.#store.verify());
    if (head !== 'current') return head;
    for (const action of afterwards) action?.();
    this.#cleanUpIfDue();
    return head;
  }

  async #commit(commit: CommitBuilder): Promise<'current' | HeadLoss> {
    const { image: base, controllerEpoch } = this;
    const { snapshotVersion } = this.#store;
    const id = randomId(this.#host.random);
    const { format } = commit.image;
    const text = encodeCommit(base, { format, version: commit.version, controllerEpoch, id, records: commit.finish() });
    const image = applyCommit(base, text).image;
    this.#mustCommit = false;
    const startedMs = this.#host.clock.nowMs();
    const result = await this.#call(this.#store.commit(base.hash, text, image));
    if (result !== 'committed') return result;
    this.image = image;
    this.logEnds.forgetAnswered(image);
    if (snapshotVersion !== this.#store.snapshotVersion) {
      this.#cleanUpAtMs = Math.min(this.#cleanUpAtMs, this.#host.clock.nowMs() + CLEAN_UP_AFTER_MS);
    }
    this.#listener.onCommitted(base.hash, text, commit, this.#host.clock.nowMs() - startedMs);
    return 'current';
  }

  async #call<Result>(call: Promise<Result>): Promise<Result> {
    this.busySinceMs = this.#host.clock.nowMs();
    const result = await call;
    this.busySinceMs = undefined;
    this.#verifiedMs = this.#host.clock.nowMs();
    return result;
  }

  #cleanUpIfDue(): void {
    const nowMs = this.#host.clock.nowMs();
    if (this.#isCleaningUp || nowMs < this.#cleanUpAtMs) return;
    this.#isCleaningUp = true;
    this.#cleanUpAtMs = nowMs + CLEAN_UP_EVERY_MS;
    const done = (whole: boolean): void => {
      this.#isCleaningUp = false;
      this.#mustCommit ||= !whole;
    };
    // It rejects only once the store is closed.
    this.#store.removeOldChunks().then(done, () => undefined);
  }
}
