import type { CopyAnswer, CopyQuestion, RepairVerdict, WantedCopy } from '../log/damage/copies.ts';
import type { LogStore, MaintainedLog } from '../log/log.ts';
import type { PartitionState } from '../metadata/entities/topics.ts';
import type { PartitionId } from '../metadata/image.ts';
import { isUnknownCall, type PeerCall, type PeerCalls } from '../peer/calls.ts';
import type { TopicConfig } from '../settings/topic-config.ts';
import type { ReplicationContext } from './context.ts';
import { type Completeness, judgeRepair, type Witness } from './repair-verdict.ts';

export interface RepairedReplica extends PartitionId {
  readonly state: PartitionState;
  readonly config: TopicConfig;
  readonly minIsr: number;
  readonly log: MaintainedLog;
}

/** The batches travel in base64. */
const COPY_CALL: PeerCall<PartitionId & CopyQuestion, CopyAnswer<string>> = { name: 'copyDamaged' };
const CALL_TIMEOUT_MS = 30_000;
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5000;
/** A replica that is being moved away, and does not answer, is taken to be gone for good after this long. */
const LEAVING_WAIT_MS = 600_000;
/** Each may hold a few MiB, and write a whole segment. */
const MAX_PARALLEL_REPAIRS = 4;

export const UNFIT_COPY_WARNING =
  'the only copy of a damaged range was compacted differently, so a deleted key may return';

const GONE: Witness = { completeness: 'out of sync', answer: { kind: 'absent', mayBeShort: true } };

/** Mends this broker's damaged logs with copies from the other replicas, and gives copies to those that ask. */
export class Repairs {
  readonly #context: ReplicationContext;
  readonly #calls: PeerCalls;
  readonly #waiting = new Map<RepairedReplica, { attempts: number; atMs: number }>();
  /** Since when a damaged replica's partition has been leaving a broker that does not answer. */
  readonly #leavingSinceMs = new Map<RepairedReplica, number>();
  readonly #running = new Set<RepairedReplica>();

  constructor(context: ReplicationContext, logs: LogStore, calls: PeerCalls) {
    this.#context = context;
    this.#calls = calls;
    calls.serve(COPY_CALL, async ({ topicId, partition, ...question }) => {
      const answer = (await logs.get(topicId, partition)?.copy(question)) ?? { kind: 'absent', mayBeShort: true };
      return withBatches(answer, (batches) => batches.toString('base64'));
    });
  }

  /** The replica's log may have new damage. */
  note(replica: RepairedReplica): void {
    if (replica.log.needsRepair) this.#waiting.set(replica, { attempts: 0, atMs: 0 });
  }

  forget(replica: RepairedReplica): void {
    this.#leavingSinceMs.delete(replica);
    this.#waiting.delete(replica);
  }

  tick(): void {
    for (const [replica, { atMs }] of this.#waiting) {
      if (this.#running.size === MAX_PARALLEL_REPAIRS) return;
      if (!this.#running.has(replica) && atMs <= this.#context.host.clock.nowMs()) void this.#repair(replica);
    }
  }

  async #repair(replica: RepairedReplica): Promise<void> {
    this.#running.add(replica);
    await replica.log.repair((wanted) => this.#verdictOn(replica, wanted));
    this.#running.delete(replica);
    const attempts = this.#waiting.get(replica)?.attempts;
    // It goes to the end of the queue.
    this.#waiting.delete(replica);
    if (attempts === undefined || !replica.log.needsRepair) return this.forget(replica);
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** Math.min(attempts, 16), MAX_RETRY_MS);
    this.#waiting.set(replica, { attempts: attempts + 1, atMs: this.#context.host.clock.nowMs() + delayMs });
  }

  /** Asks one replica after another, those that are sure to be complete first, until one has a copy. */
  async #verdictOn(replica: RepairedReplica, wanted: WantedCopy): Promise<RepairVerdict> {
    const { state, minIsr, config } = replica;
    const { brokerId } = this.#context;
    const asker = {
      completeness: completenessOf(brokerId, state),
      minIsr,
      syncsEachWrite: config['flush.messages'] === 1,
    };
    const rank = (id: number): number => Number(completenessOf(id, state) !== 'complete');
    const ids = state.replicas.filter((id) => id !== brokerId).sort((a, b) => rank(a) - rank(b));
    const witnesses = ids.map(
      (id): Witness => ({ completeness: completenessOf(id, state), answer: { kind: 'unknown' } }),
    );
    for (const [index, id] of ids.entries()) {
      const answer = await this.#ask(id, replica, wanted);
      const isGone = answer.kind === 'unknown' && this.#hasLeft(id, replica);
      witnesses[index] = isGone ? GONE : { completeness: completenessOf(id, state), answer };
      if (answer.kind === 'sound') break;
    }
    const verdict = judgeRepair(wanted, witnesses, asker);
    const taken = verdict.kind === 'copy' ? verdict.batches : undefined;
    if (witnesses.some(({ answer }) => answer.kind === 'unfit' && answer.batches === taken)) {
      const range = { firstOffset: wanted.offset, nextOffset: wanted.endOffset };
      this.#context.host.logger.warn(
        { topicId: replica.topicId, partition: replica.partition, ...range },
        UNFIT_COPY_WARNING,
      );
    }
    // Any other verdict rests on who was in the ISR, so it is void if that has changed meanwhile.
    return verdict.kind === 'copy' || (replica.state === state && this.#waiting.has(replica))
      ? verdict
      : { kind: 'wait' };
  }

  /** The move cannot end before the repair does, since the new replica must copy the damaged range. */
  #hasLeft(brokerId: number, replica: RepairedReplica): boolean {
    const { removing } = replica.state;
    if (removing.length === 0) this.#leavingSinceMs.delete(replica);
    if (!removing.includes(brokerId)) return false;
    const nowMs = this.#context.host.clock.nowMs();
    const sinceMs = this.#leavingSinceMs.get(replica) ?? nowMs;
    this.#leavingSinceMs.set(replica, sinceMs);
    return nowMs - sinceMs >= LEAVING_WAIT_MS;
  }

  async #ask(
    brokerId: number,
    { topicId, partition }: RepairedReplica,
    { offset, endOffset, epoch, bytes, compacted }: WantedCopy,
  ): Promise<CopyAnswer> {
    const broker = this.#context.image.brokers.get(brokerId);
    if (broker === undefined || broker.fenced) return { kind: 'unknown' };
    const question = { topicId, partition, offset, endOffset, epoch, bytes, compacted };
    const result = await this.#calls.ask(broker, COPY_CALL, question, CALL_TIMEOUT_MS);
    if (!result.answered) return { kind: isUnknownCall(result) ? 'unsupported' : 'unknown' };
    return withBatches(result.answer, (batches) => Buffer.from(batches, 'base64'));
  }
}

function withBatches<From, To>(answer: CopyAnswer<From>, convert: (batches: From) => To): CopyAnswer<To> {
  const batches = 'batches' in answer && answer.batches !== undefined ? convert(answer.batches) : undefined;
  return { ...answer, batches } as CopyAnswer<To>;
}

function completenessOf(brokerId: number, { isr, elr, remembered }: PartitionState): Completeness {
  if (isr.includes(brokerId) || elr.includes(brokerId)) return 'complete';
  return remembered.includes(brokerId) ? 'remembered' : 'out of sync';
}
