import { createHash } from 'node:crypto';
import { topicNamed } from '../../metadata/image.ts';
import type { AssignableTopic, Cohort, Subscriber } from './assignors/pools.ts';
import type { ConsumerServices, Viewer } from './contract.ts';
import { NO_PARTITIONS } from './partitions.ts';
import { PatternScan } from './pattern-scan.ts';
import type { Change, Profile } from './records.ts';
import type { StoredState } from './stored-state.ts';

/** What a member's rights made of its regular expression, at its last heartbeat. */
interface View {
  /** Topics that the expression has found for other members, and that this one may not describe. */
  readonly hidden: readonly string[];
  /** It holds while all of these are the same objects. */
  readonly basis: readonly unknown[];
}

const DIGESTS = new WeakMap<Profile, string>();

/** The same for profiles that subscribe alike. */
export function subscriptionDigest(profile: Profile): string {
  const digest = DIGESTS.get(profile) ?? sha256([profile.topics, profile.pattern || null]).toString('base64');
  DIGESTS.set(profile, digest);
  return digest;
}

function sha256(value: unknown): Buffer {
  return createHash('sha256').update(JSON.stringify(value)).digest();
}

/** Which topics the members of one group want, by name and by regular expression. */
export class Subscriptions {
  readonly #stored: StoredState;
  readonly #services: ConsumerServices;
  readonly #scans = new Map<string, PatternScan>();
  readonly #views = new Map<string, View>();

  constructor(stored: StoredState, services: ConsumerServices) {
    this.#stored = stored;
    this.#services = services;
  }

  /** An expression that has found nothing has no record, so only its members' views tell that it was tried. */
  get areResolved(): boolean {
    return [...this.#stored.profiles].every(
      ([id, { pattern }]) => !pattern || this.#views.has(id) || this.#stored.get('pattern', pattern) !== undefined,
    );
  }

  topicsOf(memberId: string): Iterable<string> {
    const { topics = [], pattern } = this.#stored.profiles.get(memberId) ?? {};
    const found = (pattern && this.#stored.get('pattern', pattern)?.topics) || [];
    if (found.length === 0) return topics;
    const hidden = new Set(this.#views.get(memberId)?.hidden);
    return new Set([...topics, ...found.filter((name) => !hidden.has(name))]);
  }

  allTopics(): Set<string> {
    const all = new Set<string>();
    for (const [first] of this.#alike()) for (const name of this.topicsOf(first.id)) all.add(name);
    return all;
  }

  cohorts(): Cohort[] {
    return this.#alike().map((members) => ({ members, topics: this.existing(this.topicsOf(members[0].id)) }));
  }

  /** Changes when a subscribed topic is created, deleted or given more partitions. */
  topicsHash(): number {
    return sha256(this.existing([...this.allTopics()].sort())).readUIntBE(0, 6);
  }

  existing(names: Iterable<string>): AssignableTopic[] {
    const image = this.#services.image();
    const topics: AssignableTopic[] = [];
    for (const name of names) {
      const topic = topicNamed(image, name);
      if (topic !== undefined) topics.push({ id: topic.id, partitionCount: topic.partitions.length });
    }
    return topics;
  }

  /**
   * Brings a member's regular expression up to date with the topics and with its rights. If that changes what it
   * subscribes to, `write` gets the records to store, if any, and says whether it could.
   */
  resolve(memberId: string, viewer: Viewer, write: (changes: Change[]) => boolean): void {
    const pattern = this.#stored.profiles.get(memberId)?.pattern;
    const image = this.#services.image();
    if (!pattern) return;
    // Until a new coordinator's first scan ends, the stored topics are handed out, so rights must be applied to those.
    const matching = this.#scanOf(pattern).among(image.topicIdsByName) ?? this.#stored.get('pattern', pattern)?.topics;
    if (matching === undefined) return;
    const basisNow = (): unknown[] => [matching, viewer, image.acls, this.#stored.get('pattern', pattern)];
    const view = this.#views.get(memberId);
    if (basisNow().every((each, index) => each === view?.basis[index])) return;

    const known = new Set(this.#stored.get('pattern', pattern)?.topics);
    const denied = new Set([...matching].filter((name) => !viewer.may('Describe', 'Topic', name)));
    const topics = [...matching].filter((name) => known.has(name) || !denied.has(name)).sort();
    const hidden = topics.filter((name) => denied.has(name));
    const isNews = topics.length !== known.size || topics.some((name) => !known.has(name));
    const value = { topics, imageVersion: image.version, resolvedAtMs: this.#services.host.clock.wallMs() };
    const hasChanged = isNews || hidden.join() !== (view?.hidden.join() ?? '');
    if (hasChanged && !write(isNews ? [{ part: 'pattern', name: pattern, value }] : [])) return;
    this.#views.set(memberId, { hidden, basis: basisNow() });
  }

  patternCountWith(memberId: string, pattern: string): number {
    const others = [...this.#stored.profiles].flatMap(([id, profile]) => (id !== memberId && profile.pattern) || []);
    return new Set([pattern, ...others]).size;
  }

  /** The tombstones of the regular expressions that only these members use. */
  patternsLeftBy(memberIds: readonly string[], except: string | null = null): Change[] {
    const unused = new Set(this.#stored.patterns);
    if (unused.size === 0) return [];
    const leaving = new Set(memberIds);
    unused.delete(except ?? '');
    for (const [id, { pattern }] of this.#stored.profiles) if (!leaving.has(id)) unused.delete(pattern ?? '');
    return [...unused].map((name) => ({ part: 'pattern', name, value: null }));
  }

  /** Call it once the member has left or changed its subscription. */
  forget(memberId: string): void {
    this.#views.delete(memberId);
    if (this.#scans.size === 0) return;
    const used = new Set([...this.#stored.profiles.values()].map(({ pattern }) => pattern));
    for (const [pattern, scan] of this.#scans) {
      if (used.has(pattern)) continue;
      scan.stop();
      this.#scans.delete(pattern);
    }
  }

  stop(): void {
    for (const scan of this.#scans.values()) scan.stop();
  }

  #scanOf(pattern: string): PatternScan {
    const scan = this.#scans.get(pattern) ?? new PatternScan(pattern, this.#services.scans);
    this.#scans.set(pattern, scan);
    return scan;
  }

  #alike(): [Subscriber, ...Subscriber[]][] {
    const cohorts = new Map<string, [Subscriber, ...Subscriber[]]>();
    for (const [id, profile] of this.#stored.profiles) {
      const key = subscriptionDigest(profile) + (this.#views.get(id)?.hidden.join() ?? '');
      const member = { id, instanceId: profile.instanceId, previous: this.#stored.get('target', id) ?? NO_PARTITIONS };
      if (cohorts.get(key)?.push(member) === undefined) cohorts.set(key, [member]);
    }
    return [...cohorts.values()];
  }
}
