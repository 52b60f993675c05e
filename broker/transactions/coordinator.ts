import type { Admission, Producer } from '../coordination/admission.ts';
import { Coordinator } from '../coordination/coordinator.ts';
import { within } from '../host/clock.ts';
import type { RunningPart } from '../lifecycle/part.ts';
import { topicNamed } from '../metadata/image.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { StatePosition } from '../protocol/records/marker.ts';
import type { TransactionContext } from './context.ts';
import type { Claims, OpenTransaction } from './orphans.ts';
import type { WithProducerIds } from './producer-ids.ts';
import { roleOf } from './role.ts';
import { holds, type TransactionState } from './state.ts';
import type { Entry, Result, TransactionTable } from './transaction-table.ts';
import {
  addPartitions,
  type Circumstances,
  endTransaction,
  initProducer,
  successorOf,
  type Verdict,
} from './transitions.ts';

/** Markers take a moment, which is less than a client that was turned away would back off for. */
const ENDING_WAIT_MS = 500;
/** A producer id, the markers of an earlier transaction and those of a fenced one may each be waited for. */
const MAX_ROUNDS = 4;

/** The optional part: a broker loads this file once the cluster has used transactions. */
export function start(context: TransactionContext & WithProducerIds): RunningPart<TransactionCoordinator> {
  const coordinator = new TransactionCoordinator(context);
  coordinator.followLeadership();
  return { provides: coordinator, onMetadata: () => coordinator.followLeadership(), stop: () => coordinator.stop() };
}

/** Coordinates the transactional ids of each partition of __transaction_state that this broker leads. */
export class TransactionCoordinator extends Coordinator<TransactionTable> {
  /** The transactions that this run has ended. Those that timed out count as aborted too. */
  readonly ended: Readonly<Record<Result, number>>;
  readonly #context: TransactionContext & WithProducerIds;

  constructor(context: TransactionContext & WithProducerIds) {
    const ended = { committed: 0, aborted: 0, timedOut: 0 };
    const count = (result: Result): void => {
      ended[result]++;
    };
    super(context, roleOf(context, count));
    this.ended = ended;
    this.#context = context;
  }

  async init(transactionalId: string, timeoutMs: number, claimed: Producer | undefined): Promise<OrRefusal<Producer>> {
    const maxMs = this.#context.config['transaction.max.timeout.ms'];
    if (timeoutMs <= 0 || timeoutMs > maxMs) {
      return refuse(
        ErrorCode.INVALID_TRANSACTION_TIMEOUT,
        `The timeout is ${timeoutMs} ms; transaction.max.timeout.ms is ${maxMs}.`,
      );
    }
    const entry = await this.#decide(transactionalId, (state, now) => initProducer(state, { claimed, timeoutMs }, now));
    return entry.ok ? accept(successorOf(entry.value.state)) : entry;
  }

  /** Yields the position of the record that has the partitions. */
  async add(admission: Admission): Promise<OrRefusal<StatePosition>> {
    const { image } = this.#context;
    if (!admission.partitions.every(([topic, index]) => topicNamed(image, topic)?.partitions[index])) {
      return refuse(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, 'The transaction coordinator does not know the partition.');
    }
    const entry = await this.#decide(admission.transactionalId, (state, { wallMs }) =>
      addPartitions(state, admission, wallMs),
    );
    return entry.ok ? accept(entry.value.position) : entry;
  }

  /** Yields who the producer is from now on, once the outcome is certain. The markers follow. */
  async end(transactionalId: string, request: Parameters<typeof endTransaction>[1]): Promise<OrRefusal<Producer>> {
    const entry = await this.#decide(transactionalId, (state, now) => endTransaction(state, request, now));
    return entry.ok ? accept(successorOf(entry.value.state)) : entry;
  }

  async #decide(
    id: string,
    decide: (state: TransactionState | undefined, now: Circumstances) => Verdict,
  ): Promise<OrRefusal<Entry>> {
    const { clock } = this.#context.host;
    if (id === '') return refuse(ErrorCode.INVALID_REQUEST, 'The transactional id is empty.');
    let unusedProducerId: number | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const step = await this.durably(id, (table) => {
        const verdict = decide(table.entries.get(id)?.state, { wallMs: clock.wallMs(), unusedProducerId });
        const errorCode = carryOut(verdict, table, id);
        return { kind: verdict.kind, errorCode, entry: table.entries.get(id), ended: table.ended(id) };
      });
      if (!step.ok) return step;
      const { kind, errorCode, entry, ended } = step.value;
      if (errorCode !== ErrorCode.NONE) return refuse(errorCode, causeOf(errorCode));
      if (kind === 'granted' && entry !== undefined) return accept(entry);
      if (kind === 'needsProducerId') {
        unusedProducerId = await this.#context.producerIds.take();
        if (unusedProducerId === undefined)
          return refuse(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, 'No producer id is at hand.');
      } else {
        const hasEnded = ended.then(() => true);
        if (!(await within(clock, ENDING_WAIT_MS, hasEnded, () => false))) break;
      }
    }
    return refuse(ErrorCode.CONCURRENT_TRANSACTIONS, 'The last transaction is still ending.');
  }

  async findOwners(open: readonly OpenTransaction[]): Promise<Claims> {
    const owners: (string | null)[] = open.map(() => null);
    const searches = await this.durablyInAll((table, partition) => {
      const active = [...table.entries].filter(([, { state }]) => state.partitions.size > 0);
      const byProducer = new Map(active.map(([id, { state }]) => [state.producerId, { id, state }]));
      for (const [index, each] of open.entries()) {
        const found = byProducer.get(each.producerId);
        if (found !== undefined && holds(found.state, each.partition)) owners[index] = found.id;
      }
      return partition;
    });
    return { searched: searches.flatMap((search) => (search.ok ? search.value : [])), owners };
  }
}

/** Gives an error code. */
function carryOut(verdict: Verdict, table: TransactionTable, id: string): number {
  if (verdict.kind === 'refused') return verdict.errorCode;
  return verdict.kind === 'needsProducerId' ? ErrorCode.NONE : table.write(id, verdict.state);
}

function causeOf(errorCode: number): string {
  switch (errorCode) {
    case ErrorCode.PRODUCER_FENCED:
      return 'A later producer has the transactional id, or the transaction timed out.';
    case ErrorCode.INVALID_PRODUCER_ID_MAPPING:
      return 'The transactional id does not belong to this producer id.';
    case ErrorCode.TRANSACTION_ABORTABLE:
      return 'The partition is not in an open transaction of this producer.';
    case ErrorCode.POLICY_VIOLATION:
      return 'The coordinator has reached transaction.state.partition.max.memory.bytes.';
    default:
      return 'The transaction cannot change now.';
  }
}
