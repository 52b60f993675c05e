import type { ReplicaReport } from '../controller-api/session-messages.ts';
import type { Host } from '../host/host.ts';
import type { Link } from '../host/network.ts';
import { finish, type Job } from '../host/scheduler.ts';
import { each } from '../host/slices.ts';
import { Ticker, type Timing } from '../host/ticker.ts';
import type { Log, LogId, LogStore } from '../log/log.ts';
import type { Pace } from '../log/pace.ts';
import { dynamicBrokerConfigOf, topicConfigOf } from '../metadata/configs.ts';
import { deltaBetween, type MetadataDelta } from '../metadata/delta.ts';
import type { PartitionState, TopicState } from '../metadata/entities/topics.ts';
import { mayHoldOutOthers } from '../metadata/held-out.ts';
import { type ClusterImage, EMPTY_IMAGE, isActive, type PartitionId, partitionOf } from '../metadata/image.ts';
import type { PeerCalls } from '../peer/calls.ts';
import type { PeerIdentity } from '../peer/handshake.ts';
import { discard, type Peers } from '../peer/peers.ts';
import type { Vouching } from '../peer/vouching.ts';
import type { BrokerConfig } from '../settings/broker-config.ts';
import type { TopicConfig } from '../settings/topic-config.ts';
import { ArrivalCopies } from './arrival-copies.ts';
import type { ReplicationContext, Unsettled } from './context.ts';
import { DiskDelays } from './disk-delays.ts';
import { serveEarlierProducers } from './earlier-producers.ts';
import { FailedLogs } from './failed-logs.ts';
import { FetchServer } from './fetch-server.ts';
import { FetchTrails } from './fetch-trails.ts';
import { Fetcher } from './fetcher.ts';
import { FollowerWaits } from './follower-waits.ts';
import { HeldReplicas } from './held-replicas.ts';
import { IsrReviews } from './isr-reviews.ts';
import { LogDeletions } from './log-deletions.ts';
import { Outbox } from './outbox.ts';
import { Repairs } from './repairs.ts';
import { Replica } from './replica.ts';
import { CHANGING_ROLES, RoleChanges } from './role-changes.ts';
import type { ServedPartitions } from './served-partition.ts';
import { Throttle } from './throttle.ts';
import { TrafficMeters } from './traffic-meters.ts';

export interface ReplicaManagerParts {
  readonly host: Host;
  readonly config: BrokerConfig;
  readonly timing: Timing;
  readonly logs: LogStore;
  readonly peers: Peers;
  readonly vouching: Vouching;
  readonly calls: PeerCalls;
  report(report: ReplicaReport): void;
  controllerSilenceMs(): number;
}

/** Gives each replica on this broker the role that the metadata says. */
export class ReplicaManager implements ServedPartitions, ReplicationContext {
  readonly host: Host;
  readonly brokerId: number;
  readonly config: BrokerConfig;
  readonly timing: Timing;
  readonly ticker: Ticker;
  readonly outbox: Outbox;
  readonly throttles: ReplicationContext['throttles'];
  readonly pace: Pace;
  readonly diskDelays: DiskDelays;
  readonly followerWaits = new FollowerWaits();
  readonly meters: TrafficMeters;
  readonly fetchTrails: FetchTrails;
  readonly unsettled = new Set<Unsettled>();
  readonly controllerSilenceMs: () => number;
  /** The last one that was acted on. */
  image = EMPTY_IMAGE;
  isLookingUp = false;
  readonly #parts: ReplicaManagerParts;
  readonly #replicas: HeldReplicas;
  readonly #roleChanges: RoleChanges;
  readonly #reviews: IsrReviews;
  readonly #fetchers = new Map<number, Fetcher>();
  readonly #server: FetchServer;
  readonly #deletions: LogDeletions;
  readonly #failedLogs: FailedLogs;
  readonly #repairs: Repairs;
  readonly #arrivalCopies: ArrivalCopies;
  #isActive = false;
  #resigning: Job | undefined;

  constructor(parts: ReplicaManagerParts) {
    const { clock } = parts.host;
    this.#parts = parts;
    this.host = parts.host;
    this.brokerId = parts.config['node.id'];
    this.config = parts.config;
    this.timing = parts.timing;
    this.controllerSilenceMs = parts.controllerSilenceMs;
    this.ticker = new Ticker(clock, parts.timing, () => this.#tick());
    this.outbox = new Outbox(parts.host, parts.report);
    this.throttles = { leader: new Throttle(clock), follower: new Throttle(clock), moves: new Throttle(clock) };
    this.pace = parts.logs.pace;
    this.diskDelays = new DiskDelays(clock);
    this.meters = new TrafficMeters(parts.host, parts.config, () => parts.report({ type: 'busy', items: [] }));
    this.fetchTrails = new FetchTrails(clock, parts.host.memory.accounts.caches);
    this.#server = new FetchServer(this, ({ topicId, partition }) => this.find(topicId, partition));
    this.#replicas = new HeldReplicas(parts.host.memory.accounts.partitions);
    this.#roleChanges = new RoleChanges(parts.host, (topicId, partition) => this.#update(topicId, partition));
    this.#reviews = new IsrReviews(this, () => this.replicas());
    this.#deletions = new LogDeletions(this, parts.logs, ({ topicId, partition }) => this.#update(topicId, partition));
    this.#failedLogs = new FailedLogs(this, parts.logs, (replica, log) => this.#onLogChanged(replica, log));
    this.#repairs = new Repairs(this, parts.logs, parts.calls);
    this.#arrivalCopies = new ArrivalCopies(this, parts.logs, parts.calls);
    serveEarlierProducers(parts.calls, parts.logs, parts.host.scheduler);
    parts.logs.attach({
      onFailure: (log) => {
        const replica = this.#replicas.withLog(log);
        if (replica !== undefined) this.#onLogChanged(replica, log);
      },
      onDamage: (log) => {
        const replica = this.#replicas.withLog(log);
        if (replica !== undefined) this.#repairs.note(replica);
      },
      mayExpire: (log) => this.#replicas.withLog(log)?.leadership?.mayExpire ?? true,
    });
  }

  /** It hears neither the controller nor any of the other brokers that it takes to be up. */
  get isIsolated(): boolean {
    if (this.controllerSilenceMs() < this.timing.sessionTimeoutMs) return false;
    const others = [...this.image.brokers.values()].filter((broker) => isActive(broker) && broker.id !== this.brokerId);
    return others.length > 0 && others.every(({ id }) => this.#isSilent(id));
  }

  /** The replica is as the newest image has it, even while others are still behind. */
  find(topicId: string, partition: number): Replica | undefined {
    if (!this.#isActive) return undefined;
    if (this.#roleChanges.areUnderWay) {
      this.isLookingUp = true;
      this.#update(topicId, partition);
      this.isLookingUp = false;
    }
    return this.#replicas.get(topicId, partition);
  }

  replicas(): Iterable<Replica> {
    return this.#replicas.all();
  }

  aliveMs(brokerId: number, heardMs: number): number {
    const broker = this.image.brokers.get(brokerId);
    return broker === undefined || broker.fenced ? heardMs : this.#parts.vouching.aliveMs(broker, heardMs);
  }

  followerHeardMs(brokerId: number): number {
    return this.aliveMs(brokerId, this.#server.heardMs(brokerId));
  }

  acceptFetch(link: Link, peer: PeerIdentity): void {
    if (this.#isActive) this.#server.accept(link, peer);
    else discard(link);
  }

  noteTraffic(partition: PartitionId): void {
    this.#roleChanges.noteTraffic(partition);
  }

  onStateChanged(replica: Replica, before: PartitionState): void {
    this.#arrivalCopies.follow(replica, before);
  }

  onCountedOffsetRaised(replica: Replica): void {
    this.#fetchers.get(replica.state.leader)?.onCountedOffsetRaised(replica);
  }

  /** Call only with an image in which this run of the broker is registered. */
  apply(latest: MetadataDelta): void {
    // No replica may carry its state over from an earlier registration.
    if (this.#resigning !== undefined) finish(this.#resigning);
    this.#resigning = undefined;
    const { image } = latest;
    const before = this.image;
    const wasActive = this.#isActive;
    this.image = image;
    this.#isActive = true;
    if (!wasActive) this.ticker.grantFreshTimeouts();
    const rates = dynamicBrokerConfigOf(image, this.config);
    this.throttles.leader.bytesPerSecond = rates['leader.replication.throttled.rate'];
    this.throttles.follower.bytesPerSecond = rates['follower.replication.throttled.rate'];
    this.throttles.moves.bytesPerSecond = rates['reassignment.bytes.per.second'];

    const hasNewFetchers = this.#updateFetchers();
    // Commits may have come while this broker was suspended, or not yet registered.
    const delta = latest.before === before ? latest : deltaBetween(before, image);
    this.#deletions.follow(delta.tombstones.values());
    this.#roleChanges.run(this.#follow(delta));
    const hasNewRuns = this.#dropEarlierRuns(before);
    if (before !== EMPTY_IMAGE && (!wasActive || hasNewFetchers || hasNewRuns || mayHoldOutOthers(before, image))) {
      this.#visitAll((replica) => {
        this.#route(replica);
        replica.leadership?.onBrokersChanged();
      });
    }
    this.#deletions.carryOut();
    this.#server.bindWaitingSlots();
  }

  /** Serves and copies nothing until the next `apply`. Leaders keep their state, since a proposal may be in flight. */
  suspend(): void {
    this.#isActive = false;
    for (const fetcher of this.#fetchers.values()) fetcher.stop();
    this.#fetchers.clear();
    this.#server.dropAll('not serving');
  }

  /** Gives up every role. Until its turn comes, a replica is as on a broker that is suspended. */
  resign(): void | Promise<void> {
    this.suspend();
    this.image = EMPTY_IMAGE;
    this.#deletions.withdrawAll();
    this.#resigning ??= each(this.replicas(), (replica) => this.#remove(replica));
    return this.host.scheduler.run(CHANGING_ROLES, this.#resigning);
  }

  reportAgain(): void {
    if (!this.#isActive) return;
    this.#visitAll((replica) => replica.reportAgain());
    this.#deletions.confirmAgain();
  }

  stop(): void | Promise<void> {
    this.ticker.stop();
    return this.resign();
  }

  *#follow(delta: MetadataDelta): Job {
    yield* this.#roleChanges.follow(delta);
    if (delta.before === EMPTY_IMAGE) yield* each(this.#parts.logs.logs(), ({ id }) => this.#setAsideIfStray(id));
    for (const { before } of delta.tombstones.values()) {
      if (before?.brokerId !== this.brokerId) continue;
      // An order may have been withdrawn before its turn came.
      yield* each(before.partitions, (partition) => this.#setAsideIfStray({ topicId: before.topicId, partition }));
      yield;
    }
  }

  #visitAll(visit: (replica: Replica) => void): void {
    this.#roleChanges.run(each(this.replicas(), visit));
  }

  /** Makes one partition's replica what the newest image says. */
  #update(topicId: string, partition: number): void {
    const topic = this.image.topics.get(topicId);
    const state = topic?.partitions[partition];
    if (topic === undefined || !state?.replicas.includes(this.brokerId)) {
      if (topic === undefined) this.meters.forget(topicId, partition);
      const unassigned = this.#replicas.get(topicId, partition);
      if (unassigned === undefined) return;
      this.#remove(unassigned);
      this.#setAsideIfStray(unassigned);
      return;
    }
    if (this.#deletions.hasOrders) this.#deleteNamesake(topic, partition);
    const held = this.#replicas.get(topicId, partition);
    const config = topicConfigOf(this.image, topic);
    if (held?.state === state && held.config === config) return;
    const replica = held ?? this.#create({ topicId: topic.id, topic: topic.name, partition }, state, config);
    if (replica.state.leader !== state.leader) this.#fetchers.get(replica.state.leader)?.remove(replica);
    replica.update(state, config);
    this.#route(replica);
  }

  /** A new topic may have the name of one whose logs are yet to be deleted. */
  #deleteNamesake({ id: topicId, name }: TopicState, partition: number): void {
    if (this.#replicas.get(topicId, partition) !== undefined) return;
    const namesake = this.#parts.logs.namesakeOf({ topicId, topic: name, partition });
    if (namesake !== undefined) this.#deletions.deleteNow(namesake.id);
  }

  #create(id: LogId, state: PartitionState, config: TopicConfig): Replica {
    const replica = new Replica(this, this.#parts.logs.openOrCreate(id, config), state, config);
    this.#replicas.add(replica);
    if (replica.log.failed) this.#failedLogs.noteFailed(replica);
    this.#repairs.note(replica);
    return replica;
  }

  #remove(replica: Replica): void {
    this.#replicas.delete(replica);
    this.#fetchers.get(replica.state.leader)?.remove(replica);
    this.#failedLogs.forget(replica);
    this.#repairs.forget(replica);
    replica.remove();
  }

  /** A log that is neither this broker's to hold nor to delete is kept, unused. */
  #setAsideIfStray(id: PartitionId): void {
    if (this.image === EMPTY_IMAGE || this.#deletions.isOrdered(id)) return;
    if (partitionOf(this.image, id)?.replicas.includes(this.brokerId)) return;
    const log = this.#parts.logs.get(id.topicId, id.partition);
    if (log === undefined) return;
    this.#update(id.topicId, id.partition);
    this.#parts.logs.setAside(log);
  }

  /** Every unfenced broker gets a link ahead of need, so that a failover waits for no handshake. True if one is new. */
  #updateFetchers(): boolean {
    for (const [id, fetcher] of this.#fetchers) {
      const broker = this.image.brokers.get(id);
      if (broker?.incarnation === fetcher.leader.incarnation && !broker.fenced) continue;
      fetcher.stop();
      this.#fetchers.delete(id);
    }
    const kept = this.#fetchers.size;
    for (const { id, incarnation, peerAddress, fenced } of this.image.brokers.values()) {
      if (id === this.brokerId || fenced || this.#fetchers.has(id)) continue;
      this.#fetchers.set(id, new Fetcher(this, this.#parts, { brokerId: id, incarnation, peerAddress }));
    }
    return this.#fetchers.size > kept;
  }

  /** Whether a broker has registered again. */
  #dropEarlierRuns(before: ClusterImage): boolean {
    if (this.image.brokers === before.brokers) return false;
    const earlier = [...before.brokers.values()].filter(
      ({ id, incarnation }) => this.image.brokers.get(id)?.incarnation !== incarnation,
    );
    for (const { incarnation } of earlier) this.#server.dropRun(incarnation);
    return earlier.length > 0;
  }

  #route(replica: Replica): void {
    const fetcher = this.#fetchers.get(replica.state.leader);
    if (replica.leaderToFollow === undefined) fetcher?.remove(replica);
    else fetcher?.add(replica);
  }

  #onLogChanged(replica: Replica, log: Log): void {
    if (log.failed) this.#failedLogs.noteFailed(replica);
    replica.onLogChanged(log);
    this.#repairs.note(replica);
    this.#route(replica);
  }

  #isSilent(brokerId: number): boolean {
    const silenceMs = this.ticker.silenceMs(this.followerHeardMs(brokerId));
    return brokerId !== this.brokerId && silenceMs >= this.timing.sessionTimeoutMs;
  }

  #tick(): void {
    if (!this.#isActive) return;
    this.#server.tick((id) => this.#fetchers.get(id)?.hasCopied === true);
    for (const fetcher of this.#fetchers.values()) fetcher.tick();
    this.#roleChanges.tick();
    this.#deletions.tick();
    this.#failedLogs.tick();
    this.#repairs.tick();
    this.meters.tick();
    this.#reviews.tick([...this.image.brokers.keys()].filter((id) => this.#isSilent(id)));
  }
}
