import type { StateBudget } from '../coordination/state-budget.ts';
import type { Clock } from '../host/clock.ts';
import { type ClusterImage, topicNamed } from '../metadata/image.ts';
import type { MemberView, NamedPartitions } from './group-membership.ts';

/** A group that is back within this time was not at rest. Kubernetes restarts a crashing container within 5 minutes. */
export const MAX_PAUSE_MS = 600_000;
/** A group that has emptied this often without getting anywhere is in a crash loop. */
const CRASH_LOOP_EXITS = 3;
/** Clients that keep exceeding their default max.poll.interval.ms rebalance every 5 minutes. */
const MAX_REBALANCE_GAP_MS = 360_000;
const MAX_TOPICS = 32;
const MAX_NAME_LENGTH = 128;
/** With all of its topics, whose names are the image's, and a member with names of a usual length. */
const HISTORY_BYTES = 1000;

export type MemberIdentity = Pick<MemberView, 'id' | 'instanceId' | 'clientId' | 'clientHost'>;

/** Rebalances that followed each other closely. */
export interface RebalanceSeries {
  readonly firstMs: number;
  readonly lastMs: number;
  readonly count: number;
  /** Those that come together, as when several members start, are one round. */
  readonly rounds: number;
  readonly lastRoundMs: number;
  readonly lastReason: string;
}

interface Services {
  readonly host: { readonly clock: Clock };
  readonly budget: StateBudget;
  stallTimeoutMs(): number;
  image(): ClusterImage;
}

/**
 * How a group's members have lately come and gone, by the cluster's time. It tells a group that tries and fails from
 * one that rests. It is not stored, and nothing that members are told depends on it.
 */
export class MemberHistory {
  /** When it last got a member after having none. */
  occupiedAtMs = 0;
  /** The same, but after having none for more than a pause. */
  wokeAtMs = 0;
  /** When its last rebalance began, whatever the cause. */
  unsettledAtMs = 0;
  rebalances: RebalanceSeries | undefined;
  lastDeparted: MemberIdentity | undefined;
  /** Whether that one said that it leaves. */
  wasExitOrderly = false;
  readonly #services: Services;
  #isOccupied = false;
  /** The last few times at which it lost its last member since it woke. The latest is last. */
  #exitsMs: readonly number[] = [];
  #departedTopics: readonly string[] = [];

  constructor(services: Services) {
    this.#services = services;
    services.budget.usedBytes += HISTORY_BYTES;
  }

  get lastExitMs(): number {
    return this.#exitsMs.at(-1) ?? 0;
  }

  /** The first few that were assigned to members who have left since it woke. */
  get departedTopics(): readonly string[] {
    return this.#departedTopics;
  }

  /** Its members have come and gone more than once, and may be back. */
  get keepsReturning(): boolean {
    return this.#exitsMs.length > 1 && this.#nowMs - this.lastExitMs <= MAX_PAUSE_MS;
  }

  mayHaveConsumed(topic: string): boolean {
    return this.#departedTopics.length === MAX_TOPICS || this.#departedTopics.includes(topic);
  }

  /** Whether it has emptied again and again since that time, and still does. */
  hasCrashLoopedSince(sinceMs: number): boolean {
    return this.keepsReturning && (this.#exitsMs.at(-CRASH_LOOP_EXITS) ?? Number.NEGATIVE_INFINITY) >= sinceMs;
  }

  /** For a group that was loaded with members, and has been as it is since that time, if that is known. */
  resume(sinceMs: number): void {
    this.#isOccupied = true;
    this.wokeAtMs = this.occupiedAtMs = this.unsettledAtMs = sinceMs > 0 ? Math.min(sinceMs, this.#nowMs) : this.#nowMs;
  }

  /** Members have caused one, and the group has some. */
  noteRebalance(reason: string): void {
    const nowMs = this.#nowMs;
    const timeoutMs = this.#services.stallTimeoutMs();
    // A job that runs every few minutes begins anew each time.
    const hasRested = !this.#isOccupied && nowMs - this.lastExitMs > timeoutMs / 4;
    if (!this.#isOccupied) this.#occupy(nowMs);
    this.unsettledAtMs = nowMs;
    const last = this.rebalances;
    const goesOn = last !== undefined && !hasRested && nowMs - last.lastMs <= MAX_REBALANCE_GAP_MS;
    const series = goesOn ? last : { firstMs: nowMs, count: 0, rounds: 1, lastRoundMs: nowMs };
    const isNewRound = nowMs - series.lastRoundMs >= timeoutMs / 10;
    this.rebalances = {
      firstMs: series.firstMs,
      lastMs: nowMs,
      count: series.count + 1,
      rounds: series.rounds + Number(isNewRound),
      lastRoundMs: isNewRound ? nowMs : series.lastRoundMs,
      lastReason: reason,
    };
  }

  /** It needs a new assignment, perhaps only because its topics have changed. */
  noteNewEpoch(): void {
    this.unsettledAtMs = this.#nowMs;
  }

  noteDeparture(
    { id, instanceId, clientId, clientHost }: MemberIdentity,
    assigned: readonly NamedPartitions[],
    isOrderly: boolean,
  ): void {
    this.wasExitOrderly = isOrderly;
    this.lastDeparted = {
      id: shortened(id),
      instanceId: instanceId && shortened(instanceId),
      clientId: shortened(clientId),
      clientHost,
    };
    const image = this.#services.image();
    const topics = assigned.slice(0, MAX_TOPICS).flatMap(({ topic }) => topicNamed(image, topic)?.name ?? []);
    this.#departedTopics = [...new Set([...this.#departedTopics, ...topics])].slice(0, MAX_TOPICS);
  }

  noteEmpty(): void {
    this.#isOccupied = false;
    this.#exitsMs = [...this.#exitsMs, this.#nowMs].slice(-CRASH_LOOP_EXITS);
  }

  release(): void {
    this.#services.budget.usedBytes -= HISTORY_BYTES;
  }

  get #nowMs(): number {
    return this.#services.host.clock.wallMs();
  }

  #occupy(nowMs: number): void {
    this.#isOccupied = true;
    this.occupiedAtMs = nowMs;
    if (this.#exitsMs.length > 0 && nowMs - this.lastExitMs <= MAX_PAUSE_MS) return;
    this.wokeAtMs = nowMs;
    this.#exitsMs = [];
    this.#departedTopics = [];
    this.lastDeparted = undefined;
  }
}

/** A copy, since a slice would keep the whole text alive. */
function shortened(name: string): string {
  return name.length <= MAX_NAME_LENGTH ? name : Buffer.from(`${name.slice(0, MAX_NAME_LENGTH)}…`).toString();
}
