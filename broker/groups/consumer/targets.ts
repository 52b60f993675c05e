import type { OrRefusal } from '../../protocol/error-codes.ts';
import { poolsOf } from './assignors/pools.ts';
import { assignRanges } from './assignors/range.ts';
import { assignUniformly } from './assignors/uniform.ts';
import type { ConsumerServices } from './contract.ts';
import { DONE, type GroupWriter } from './group-writer.ts';
import { NO_PARTITIONS, type PartitionKey, topicIdOf } from './partitions.ts';
import type { Target } from './reconcile.ts';
import type { Change } from './records.ts';
import type { StoredState } from './stored-state.ts';
import type { Subscriptions } from './subscriptions.ts';

const ASSIGNORS = { uniform: assignUniformly, range: assignRanges };

/** Decides when a group needs a new assignment, and makes it. */
export class Targets {
  readonly #stored: StoredState;
  readonly #subscriptions: Subscriptions;
  readonly #writer: GroupWriter;
  readonly #services: ConsumerServices;
  /** The hash of the last image in which the topics were as the targets assume. */
  #checkedImage: string | undefined;
  #assignedAtMs = -Infinity;

  constructor(stored: StoredState, subscriptions: Subscriptions, writer: GroupWriter, services: ConsumerServices) {
    this.#stored = stored;
    this.#subscriptions = subscriptions;
    this.#writer = writer;
    this.#services = services;
  }

  get areOutdated(): boolean {
    return this.#stored.epoch > this.#stored.targetEpoch;
  }

  /** The one that most members ask for. The order of the setting breaks a tie. */
  get assignor(): keyof typeof ASSIGNORS {
    const profiles = [...this.#stored.profiles.values()];
    const votes = (name: string): number => profiles.filter(({ assignor }) => assignor === name).length;
    return this.#services.config['group.consumer.assignors'].reduce((a, b) => (votes(b) > votes(a) ? b : a));
  }

  /** The change that raises the group's epoch, after which the targets are computed again. */
  nextEpoch(): Change {
    const { epoch = 0, topicsHash = 0 } = this.#stored.get('epoch') ?? {};
    return { part: 'epoch', name: '', value: { epoch: epoch + 1, topicsHash } };
  }

  /** A topic that the member no longer wants is taken from it without waiting for the next assignment. */
  of(memberId: string): Target {
    const [epoch, partitions] = [this.#stored.targetEpoch, this.#stored.get('target', memberId) ?? NO_PARTITIONS];
    if (!this.areOutdated || partitions.size === 0) return { epoch, partitions };
    const wanted = new Set(this.#subscriptions.existing(this.#subscriptions.topicsOf(memberId)).map(({ id }) => id));
    return { epoch, partitions: new Set([...partitions].filter((key) => wanted.has(topicIdOf(key)))) };
  }

  /** Members that come or go together share one assignment, since there is a pause after each. */
  refresh(): OrRefusal<null> {
    const { host, config } = this.#services;
    const noticed = this.#noticeTopics();
    const isPausing = host.clock.nowMs() - this.#assignedAtMs < config['group.consumer.assignment.interval.ms'];
    if (!noticed.ok || !this.areOutdated || (isPausing && this.#stored.profiles.size > 1)) return noticed;
    const changes = this.#assign();
    this.#assignedAtMs = host.clock.nowMs();
    // With no room for new targets, the members keep those that they have.
    return this.#writer.hasRoomFor(changes) ? this.#writer.writeInOrder(changes) : DONE;
  }

  #noticeTopics(): OrRefusal<null> {
    const { hash } = this.#services.image();
    if (this.areOutdated || hash === this.#checkedImage) return DONE;
    const isSame = this.#subscriptions.topicsHash() === this.#stored.get('epoch')?.topicsHash;
    if (isSame) this.#checkedImage = hash;
    return isSame ? DONE : this.#writer.write([this.nextEpoch()]);
  }

  /** The targets' epoch comes last, so a coordinator that finds only some of these assigns again. */
  #assign(): Change[] {
    const { epoch, profiles } = this.#stored;
    const targets = ASSIGNORS[this.assignor](poolsOf(this.#subscriptions.cohorts()));
    const changes: Change[] = [];
    for (const name of profiles.keys()) {
      const value = targets.get(name) ?? NO_PARTITIONS;
      if (!areSame(value, this.#stored.get('target', name))) changes.push({ part: 'target', name, value });
    }
    return [
      ...changes,
      { part: 'epoch', name: '', value: { epoch, topicsHash: this.#subscriptions.topicsHash() } },
      { part: 'targetEpoch', name: '', value: { epoch, changedAtMs: this.#services.host.clock.wallMs() } },
    ];
  }
}

function areSame(a: ReadonlySet<PartitionKey>, b: ReadonlySet<PartitionKey> | undefined): boolean {
  return a.size === b?.size && [...a].every((key) => b.has(key));
}
