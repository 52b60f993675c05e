import type { ForwardedRequest, ReplicaReport } from '../controller-api/session-messages.ts';
import type { Timer } from '../host/clock.ts';
import { encodeSnapshot } from '../metadata/commits.ts';
import { type ClusterImage, isActive } from '../metadata/image.ts';
import { ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { HeldLease } from '../store/held-lease.ts';
import type { HeadLoss, MetadataStore } from '../store/metadata-store.ts';
import { agreedDefaultKeys } from './agreed-defaults.ts';
import { Balancer } from './balance/balancer.ts';
import type { BrokerSession } from './broker-session.ts';
import { type CommitListener, CommitLoop } from './commit-loop.ts';
import type { ControllerContext } from './context.ts';
import { answerRequest } from './decisions/answer-request.ts';
import { changeBrokers } from './decisions/brokers.ts';
import type { CommitBuilder } from './decisions/commit-builder.ts';
import { defaultsNeedingAgreement, publishTopicDefaults } from './decisions/configs.ts';
import { returnLeaders } from './decisions/elect-on-request.ts';
import type { FirstCommit } from './decisions/rebuild.ts';
import {
  confirmDeletions,
  judgeProposal,
  noteHealth,
  retryElection,
  type Suspicion,
} from './decisions/replica-reports.ts';
import type { Liveness } from './liveness.ts';
import { reviewMembership } from './membership-review.ts';

const RECENT_COMMITS = 16;

/** The controller at work, for one controller epoch: turns what brokers say into commits, and sends those out. */
export class ActiveController implements CommitListener {
  readonly loop: CommitLoop;
  /** Whether its first commit is confirmed. */
  established = false;
  readonly #context: ControllerContext;
  readonly #sessions: ReadonlySet<BrokerSession>;
  readonly #liveness: Liveness;
  readonly #lease: HeldLease;
  readonly #onEstablished: () => void;
  readonly #suspicion: Suspicion;
  readonly #balancer: Balancer;
  #recent: { previousHash: string; text: string }[] = [];
  #snapshot: string | undefined;

  constructor(
    context: ControllerContext,
    parts: {
      store: MetadataStore;
      first: FirstCommit;
      sessions: ReadonlySet<BrokerSession>;
      liveness: Liveness;
      lease: HeldLease;
    },
    onEstablished: () => void,
  ) {
    this.#context = context;
    this.#sessions = parts.sessions;
    this.#liveness = parts.liveness;
    this.#lease = parts.lease;
    this.#onEstablished = onEstablished;
    this.loop = new CommitLoop(context.host, parts.store, parts.first, this);
    this.#balancer = new Balancer(context, this.loop);
    const hears = (id: number): boolean => parts.liveness.hears(this.image.brokers.get(id)?.incarnation);
    this.#suspicion = { hears, moved: new Set() };
  }

  get image(): ClusterImage {
    return this.loop.image;
  }

  run(): Promise<HeadLoss | 'stopped'> {
    const rebalancing = this.#scheduleRebalancing();
    return this.loop.run().finally(() => {
      rebalancing?.cancel();
      this.#balancer.stop();
    });
  }

  /** The metadata must cover the broker's copy. */
  welcome(session: BrokerSession): void {
    this.#catchUp(session);
    session.welcomed = true;
    session.send({ type: 'welcome' });
    this.loop.wake();
  }

  onBeat(session: BrokerSession): void {
    const known = this.image.brokers.get(session.brokerId);
    if (known?.incarnation !== session.incarnation || known.fenced || session.wantsShutdown) this.loop.wake();
    this.#releaseStopping();
  }

  /** False if too much is waiting. */
  onReport(session: BrokerSession, report: ReplicaReport): boolean {
    const { brokerId, incarnation } = session;
    return this.loop.submit((commit) => {
      if (commit.image.brokers.get(brokerId)?.incarnation !== incarnation) return;
      if (report.type === 'logsDeleted') confirmDeletions(commit, brokerId, report.items);
      if (report.type === 'replicaHealth') for (const health of report.items) noteHealth(commit, brokerId, health);
      if (report.type === 'proposeIsr')
        for (const each of report.items) judgeProposal(commit, brokerId, each, this.#suspicion);
      for (const end of report.type === 'logEnds' ? report.items : []) {
        this.loop.logEnds.note(brokerId, incarnation, end);
        retryElection(commit, end);
      }
    });
  }

  onRequest(session: BrokerSession, request: ForwardedRequest): void {
    const { config, host } = this.#context;
    const respond = (outcomes: OrRefusal<unknown>[]): void => {
      if (this.#sessions.has(session)) session.send({ type: 'response', id: request.id, outcomes });
    };
    const accepted = this.loop.submit((commit) => {
      // Its broker has sent it again, or has given up on it.
      if (!this.#sessions.has(session)) return undefined;
      const outcomes = answerRequest(commit, request, config, host.random);
      return () => respond(outcomes);
    });
    const busy = refuse(ErrorCode.THROTTLING_QUOTA_EXCEEDED, 'The controller has too many changes waiting.');
    if (!accepted) respond(request.items.map(() => busy));
  }

  review(commit: CommitBuilder): void {
    changeBrokers(commit, reviewMembership(commit.image, this.#sessions, this.#liveness));
    const { config } = this.#context;
    if (defaultsNeedingAgreement(commit, config).length > 0) {
      publishTopicDefaults(commit, config, agreedDefaultKeys(commit.image, this.#sessions));
    }
  }

  onCommitted(previousHash: string, text: string, commit: CommitBuilder, durationMs: number): void {
    this.#context.onEvent({ type: 'commit', durationMs });
    this.#recent = [...this.#recent.slice(1 - RECENT_COMMITS), { previousHash, text }];
    this.#snapshot = undefined;
    this.#lease.markFormat(this.image.format);
    for (const session of this.#sessions) if (session.welcomed) this.#catchUp(session);
    this.#announce(commit);
    this.#balancer.lookSoon();
    if (this.established) return;
    this.established = true;
    this.#onEstablished();
  }

  #catchUp(session: BrokerSession): void {
    if (session.sentHash === this.image.hash) return;
    const first = this.#recent.findIndex(({ previousHash }) => previousHash === session.sentHash);
    session.sentHash = this.image.hash;
    if (first >= 0) {
      for (const { text } of this.#recent.slice(first)) session.send({ type: 'commit', text });
      return;
    }
    this.#snapshot ??= encodeSnapshot(this.image);
    session.send({ type: 'snapshot', text: this.#snapshot });
  }

  /** A stopping broker may exit once every active one knows that it holds nothing. */
  #releaseStopping(): void {
    const { brokers, version } = this.image;
    for (const session of this.#sessions) {
      const known = brokers.get(session.brokerId);
      if (!session.wantsShutdown || (known?.incarnation === session.incarnation && !known.shuttingDown)) continue;
      session.releasedInVersion ??= version;
      const needed = session.releasedInVersion;
      const informed = new Set(
        [...this.#sessions].flatMap((each) => (each.appliedVersion >= needed ? each.incarnation : [])),
      );
      const active = [...brokers.values()].filter(isActive);
      if (active.every(({ incarnation }) => informed.has(incarnation))) session.send({ type: 'mayExit' });
    }
  }

  #announce(commit: CommitBuilder): void {
    const { host, onEvent } = this.#context;
    for (const event of commit.events) onEvent(event);
    for (const record of commit.imageBuilder.records) {
      if (record.type === 'layout') host.logger.info({ ...record.layout }, 'the layout changed');
      if (record.type === 'brokerRemoved') host.logger.info({ broker: record.id }, 'a drained broker was removed');
      if (record.type !== 'broker') continue;
      const { id, epoch, fenced, shuttingDown } = record.broker;
      const state = shuttingDown ? 'stopping' : epoch === commit.version ? 'registered' : fenced ? 'fenced' : 'active';
      host.logger.info({ broker: id, epoch, state, version: commit.version }, 'a broker changed state');
    }
    for (const { topicId, partition } of commit.uncleanlyElected) {
      const topic = this.image.topics.get(topicId)?.name;
      host.logger.warn({ topic, partition }, 'unclean election: acknowledged writes may be lost');
    }
  }

  #scheduleRebalancing(): Timer | undefined {
    const { config, host } = this.#context;
    if (!config['auto.leader.rebalance.enable']) return undefined;
    return host.clock.every(config['leader.imbalance.check.interval.seconds'] * 1000, () =>
      this.loop.submit((commit) => void returnLeaders(commit)),
    );
  }
}
