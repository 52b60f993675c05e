import { hasEndedSince, hasOpenTransaction } from '../log/transaction-gate.ts';
import { accept, ErrorCode, type Outcome, type Refusal, refuse } from '../protocol/error-codes.ts';
import { BatchFlag, hasFlag, producerEpochOf, producerIdOf } from '../protocol/records/batch-header.ts';
import type { StatePosition } from '../protocol/records/marker.ts';
import type { ServedPartition } from '../replication/served-partition.ts';
import type { TopicPartition } from '../transactions/state.ts';
import type { Call } from './handler.ts';

const FIRST_VERSION_WITH_ABORTABLE = 11;
/** From here on a producer does not add its partitions itself. */
const FIRST_VERSION_THAT_ADDS = 12;

const ENDED = refuse(ErrorCode.TRANSACTION_ABORTABLE, 'The transaction ended before this write arrived.');

interface Question {
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly partitions: TopicPartition[];
  readonly answer: Promise<Outcome<StatePosition>>;
}

/** Lets one produce request's batches begin a transaction in a log only with the word of their coordinator (KIP-890). */
export class Admissions {
  readonly #call: Call;
  readonly #transactionalId: string;
  /** It takes in the partitions of this turn, and is then asked. */
  #unasked: Question | undefined;

  constructor(call: Call, transactionalId: string) {
    this.#call = call;
    this.#transactionalId = transactionalId;
  }

  isNeededFor(batch: Buffer, { log }: ServedPartition): boolean {
    if (!hasFlag(batch, BatchFlag.transactional)) return false;
    return !hasOpenTransaction(log.producer(producerIdOf(batch)), producerEpochOf(batch));
  }

  /** Calls `append` in the same turn as its last check, so that no marker can come between them. */
  async admit(batch: Buffer, replica: ServedPartition, append: (batch: Outcome<Buffer>) => void): Promise<void> {
    const copy = Buffer.from(batch);
    const { topic, partition } = replica.log.id;
    const question = this.#questionFor(producerIdOf(copy), producerEpochOf(copy));
    question.partitions.push([topic, partition]);
    const admitted = await question.answer;
    if (!admitted.ok) append(this.#forProducer(admitted));
    else if (hasEndedSince(replica.log.producer(question.producerId), admitted.value)) append(this.#forProducer(ENDED));
    else append(accept(copy));
  }

  #questionFor(producerId: number, producerEpoch: number): Question {
    if (this.#unasked?.producerId === producerId && this.#unasked.producerEpoch === producerEpoch) return this.#unasked;
    const { context, version } = this.#call;
    const asked = { producerId, producerEpoch, partitions: [] };
    const answer = Promise.resolve().then(() => {
      this.#unasked = undefined;
      const verifyOnly = version < FIRST_VERSION_THAT_ADDS;
      return context.transactions.admit({ ...asked, transactionalId: this.#transactionalId, verifyOnly });
    });
    this.#unasked = { ...asked, answer };
    return this.#unasked;
  }

  /** Producers know few of a coordinator's errors. As in Kafka, one that passes is told as NOT_ENOUGH_REPLICAS. */
  #forProducer({ errorCode, message }: Refusal): Refusal {
    switch (errorCode) {
      case ErrorCode.PRODUCER_FENCED:
        return refuse(ErrorCode.INVALID_PRODUCER_EPOCH, message);
      case ErrorCode.TRANSACTION_ABORTABLE:
        return refuse(
          this.#call.version < FIRST_VERSION_WITH_ABORTABLE ? ErrorCode.INVALID_TXN_STATE : errorCode,
          message,
        );
      case ErrorCode.INVALID_PRODUCER_ID_MAPPING:
      case ErrorCode.INVALID_REQUEST:
      case ErrorCode.POLICY_VIOLATION:
        return refuse(errorCode, message);
      default:
        return refuse(ErrorCode.NOT_ENOUGH_REPLICAS, `The write cannot join its transaction yet. ${message}`);
    }
  }
}
