import type { BrokerView, ControlStanding, Readiness } from './admin/broker-view.ts';
import type { ApiContext } from './api/context.ts';
import { KafkaApi } from './api/kafka-api.ts';
import { type TrafficObserver, UNOBSERVED } from './api/traffic-observer.ts';
import type { ControllerEvent } from './controller-api/events.ts';
import type { ControllerClient } from './controller-api/requests.ts';
import { LEADER_SIZES } from './controller-api/session-messages.ts';
import { GroupCoordinator } from './groups/coordinator.ts';
import type { Host } from './host/host.ts';
import type { Address, Link, Listener } from './host/network.ts';
import { randomId } from './host/random.ts';
import { Limits } from './limits/limits.ts';
import type { LogStore } from './log/log.ts';
import type { Pace } from './log/pace.ts';
import { Membership } from './membership/membership.ts';
import { MetadataCopy } from './membership/metadata-copy.ts';
import { VolumeIdentity } from './membership/volume-identity.ts';
import { type ClusterImage, EMPTY_IMAGE } from './metadata/image.ts';
import { whyAwaited } from './metadata/may-stop.ts';
import { PeerCalls } from './peer/calls.ts';
import type { PeerIdentity, Purpose } from './peer/handshake.ts';
import { discard, Peers } from './peer/peers.ts';
import { ErrorCode, refuse } from './protocol/error-codes.ts';
import { type FollowerLag, followerLagsOf } from './replication/follower-lags.ts';
import { leaderSizesOf } from './replication/leader-sizes.ts';
import { openLogs } from './replication/open-logs.ts';
import type { Replica } from './replication/replica.ts';
import { ReplicaManager } from './replication/replica-manager.ts';
import { type Certificates, Security } from './security/security.ts';
import { advertisedAddress, type BrokerConfig } from './settings/broker-config.ts';
import { servesClients } from './settings/listeners.ts';
import { leaseName, type ObjectStore } from './store/object-store.ts';
import { ClockWatch } from './time/clock-watch.ts';
import { ClusterClock } from './time/cluster-clock.ts';
import { TimeFile } from './time/time-file.ts';
import { TransactionCoordinator } from './transactions/coordinator.ts';

export interface BrokerOptions {
  readonly config: BrokerConfig;
  readonly host: Host;
  readonly objects: ObjectStore;
  /** What brokers prove to each other. */
  readonly secret: string;
  /** About how much of its logs the page cache can hold. */
  readonly cacheBytes: number;
  readonly onControllerEvent: (event: ControllerEvent) => void;
  readonly traffic?: TrafficObserver;
  readonly certificates?: Certificates;
}

interface Parts {
  readonly logs: LogStore;
  readonly copy: MetadataCopy;
  readonly peers: Peers;
  readonly membership: Membership;
  readonly replicas: ReplicaManager;
  readonly clocks: ClockWatch;
}

const NOT_STARTED: ControllerClient = {
  request: async (_, items) => items.map(() => refuse(ErrorCode.BROKER_NOT_AVAILABLE, 'The broker is still starting.')),
};

/** Puts a broker's parts together, and starts and stops them in order. It touches nothing but through its options. */
export class Broker implements BrokerView, ApiContext {
  readonly brokerId: number;
  readonly host: Host;
  readonly config: BrokerConfig;
  readonly groups: GroupCoordinator;
  readonly transactions: TransactionCoordinator;
  readonly calls: PeerCalls;
  readonly security: Security;
  readonly limits: Limits;
  readonly traffic: TrafficObserver;
  readonly convertedRecords = { produce: 0, fetch: 0 };
  readonly isrChanges = { shrinks: 0, expands: 0 };
  readonly #options: BrokerOptions;
  readonly #clock: ClusterClock;
  readonly #listeners: Listener[] = [];
  #started: Parts | undefined;
  #api: KafkaApi | undefined;
  #stopping: Promise<void> | undefined;
  /** The last registration of this run. */
  #epoch: number | undefined;
  #awaited: { image: ClusterImage; reason: string | undefined } | undefined;

  constructor(options: BrokerOptions) {
    this.#options = options;
    this.brokerId = options.config['node.id'];
    this.#clock = new ClusterClock(options.host.clock);
    this.host = { ...options.host, clock: this.#clock };
    this.config = options.config;
    this.traffic = options.traffic ?? UNOBSERVED;
    this.calls = new PeerCalls(options.host.clock);
    this.limits = new Limits(options.host);
    this.security = new Security(this, options.secret, options.certificates ?? new Map());
    this.groups = new GroupCoordinator(this);
    this.transactions = new TransactionCoordinator(this);
  }

  get image(): ClusterImage {
    return this.#started?.membership.image ?? EMPTY_IMAGE;
  }

  get registered(): boolean {
    const membership = this.#started?.membership;
    return membership?.own !== undefined && membership.suspension === undefined;
  }

  get isIsolated(): boolean {
    return this.#started?.replicas.isIsolated === true;
  }

  get isController(): boolean {
    return this.#started?.membership.link.isController === true;
  }

  readonly controller: ControllerClient = {
    request: async (name, items, options) => {
      const outcomes = await (this.#started?.membership.requests ?? NOT_STARTED).request(name, items, options);
      for (const outcome of outcomes) if (!outcome.ok && outcome.limit) this.limits.count(outcome.limit);
      return outcomes;
    },
  };

  get partitions(): ReplicaManager {
    return this.#parts.replicas;
  }

  get pace(): Pace {
    return this.#parts.logs.pace;
  }

  /** Undefined while the logs are being recovered. */
  get storage(): LogStore | undefined {
    return this.#started?.logs;
  }

  get clockSkewMs(): number | undefined {
    return this.#clock.skewMs;
  }

  /** Undefined while the logs are being recovered. */
  get volumeFormat(): number | undefined {
    return this.#started?.membership.volumeFormat;
  }

  get hasSpace(): boolean {
    return this.#started?.logs.hasSpace ?? true;
  }

  get control(): ControlStanding {
    const link = this.#started?.membership.link;
    const { leaseAgeMs, storeFailure, silenceMs = Number.POSITIVE_INFINITY } = link ?? {};
    return { leaseAgeMs, storeFailure, hearsController: silenceMs < this.config['broker.session.timeout.ms'] };
  }

  get #parts(): Parts {
    if (this.#started === undefined) throw new Error('the broker is still recovering its logs');
    return this.#started;
  }

  readiness(): Readiness {
    const reason = this.#whyUnready();
    return reason === undefined ? { ready: true } : { ready: false, reason };
  }

  replicas(): Iterable<Replica> {
    return this.registered ? this.partitions.replicas() : [];
  }

  followerLags(): FollowerLag[] {
    const nowMs = this.host.clock.nowMs();
    return [...this.replicas()].flatMap((replica) => followerLagsOf(replica, nowMs));
  }

  /** Resolves once it listens and has begun to look for the controller. Rejects if its volume or ports cannot be used. */
  async start(): Promise<void> {
    const { host, config } = this;
    const { objects, secret, cacheBytes } = this.#options;
    const timing = {
      heartbeatMs: config['broker.heartbeat.interval.ms'],
      sessionTimeoutMs: config['broker.session.timeout.ms'],
    };
    const volume = new VolumeIdentity(host.disk, config['log.dirs'], this.brokerId);
    volume.load();
    const volumeFormat = (): number => volume.format;
    const copy = new MetadataCopy(host, config['log.dirs']);
    copy.load();
    const timeFile = new TimeFile(host, config['log.dirs'], this.#clock, volumeFormat);
    timeFile.load();
    const identity = { brokerId: this.brokerId, incarnation: randomId(host.random) };
    const peers = new Peers(host, identity, secret, timing.sessionTimeoutMs, this.security.tlsOf('PEER'));
    // Before the logs are opened, which gives up the mark of a clean shutdown.
    const bound = await peers.listen(config.listeners.PEER, (...accepted) => this.#acceptPeer(...accepted));
    const listeners = await this.#listenForClients();
    const logs = await openLogs({ host, config, cacheBytes, volumeFormat }, (forgotten) =>
      this.limits.note('max.producer.ids', { forgotten }),
    );

    const self = { ...identity, peerAddress: advertisedAddress(config, 'PEER', bound) };
    const cleanEpoch = logs.cleanShutdownEpoch ?? null;
    const membership = new Membership(
      {
        host,
        config,
        timing,
        objects,
        peers,
        calls: this.calls,
        self,
        onEvent: (event) => this.#onControllerEvent(event),
      },
      { copy, identity: volume },
      {
        registration: {
          zone: config['broker.rack'],
          node: config['broker.node.name'] ?? undefined,
          peerAddress: self.peerAddress,
          listeners,
          cleanEpoch,
        },
        onChange: () => this.#onMembershipChange(),
        onWelcome: () => replicas.reportAgain(),
        logEpochs: () => [...logs.logs()].map(({ id, lastEpoch }) => [id.topicId, id.partition, lastEpoch]),
      },
    );
    const replicas: ReplicaManager = new ReplicaManager({
      ...{ host, config, timing, logs, peers },
      calls: this.calls,
      report: (report) => membership.report(report),
      controllerSilenceMs: () => membership.link.silenceMs,
    });
    const clocks = new ClockWatch({
      brokerId: this.brokerId,
      node: config['broker.node.name'] ?? undefined,
      clock: this.#clock,
      file: timeFile,
      logger: host.logger,
      calls: this.calls,
      image: () => membership.image,
      readLease: async () => (await objects.read('lease', leaseName(config['cluster.name'])))?.body,
    });
    this.#started = { logs, copy, peers, membership, replicas, clocks };
    this.calls.open(peers, identity);
    this.calls.serve(LEADER_SIZES, () => leaderSizesOf(this.replicas()));
    this.transactions.start();
    this.#api = new KafkaApi(this);
    membership.link.start();
  }

  /** Hands over leaderships and the Lease, then syncs and closes the logs. Call it only after `start` has resolved. */
  stop(): Promise<void> {
    this.#stopping ??= this.#stop(this.#parts);
    return this.#stopping;
  }

  async #stop({ logs, copy, peers, membership, replicas, clocks }: Parts): Promise<void> {
    if (this.registered && !(await membership.handOver(this.config['controlled.shutdown.timeout.ms']))) {
      this.host.logger.warn({}, 'stopping without a handover: the controller did not confirm one in time');
    }
    await membership.stop();
    for (const listener of this.#listeners) listener.close();
    this.groups.stop();
    this.transactions.stop();
    replicas.stop();
    await this.#api?.close();
    this.calls.close();
    peers.close();
    await Promise.all([logs.close(this.#epoch ?? logs.cleanShutdownEpoch), copy.close(), clocks.stop()]);
  }

  #whyUnready(): string | undefined {
    const membership = this.#started?.membership;
    if (membership === undefined) return 'recovering its logs';
    if (this.#stopping !== undefined) return 'stopping';
    if (membership.suspension !== undefined) return membership.suspension;
    if (membership.own === undefined) return 'not yet registered with the controller';
    if (membership.own.fenced) return 'fenced by the controller';
    // It may have been fenced without hearing of it.
    if (this.isIsolated) return 'cut off from the controller and from every other broker';
    const { image } = this;
    if (this.#awaited?.image !== image) this.#awaited = { image, reason: whyAwaited(image, this.brokerId) };
    return this.#awaited.reason;
  }

  #onMembershipChange(): void {
    if (this.#stopping !== undefined && this.#parts.membership.link.isStopped) return;
    const { membership, replicas, clocks } = this.#parts;
    if (this.registered) clocks.followBrokers();
    this.#epoch = membership.own?.epoch ?? this.#epoch;
    if (membership.own === undefined) replicas.resign();
    else if (membership.suspension !== undefined) replicas.suspend();
    else replicas.apply(membership.image);
    this.groups.followLeadership();
    this.transactions.followLeadership();
    this.#api?.closeRevoked();
  }

  #onControllerEvent(event: ControllerEvent): void {
    if (event.type === 'isrShrink') this.isrChanges.shrinks++;
    if (event.type === 'isrExpand') this.isrChanges.expands++;
    this.#options.onControllerEvent(event);
  }

  #acceptPeer(link: Link, peer: PeerIdentity, purpose: Purpose): void {
    if (this.#started === undefined || purpose === 'probe') discard(link);
    else if (purpose === 'call') this.calls.accept(link);
    else if (purpose === 'session') this.#started.membership.link.acceptSession(link, peer);
    else this.#started.replicas.acceptFetch(link, peer);
  }

  async #listenForClients(): Promise<Record<string, Address>> {
    const advertised: Record<string, Address> = {};
    for (const [name, address] of Object.entries(this.config.listeners)) {
      if (!servesClients(name)) continue;
      const onLink = (link: Link): void => {
        // Its copy of the metadata may be old. Turned away, the client asks another broker.
        if (this.#api === undefined || !this.registered) discard(link, 'the broker is not registered');
        else this.#api.serve(link, name);
      };
      const listener = await this.host.network.listen(address, onLink, this.security.tlsOf(name));
      this.#listeners.push(listener);
      advertised[name] = advertisedAddress(this.config, name, listener.address);
    }
    return advertised;
  }
}
