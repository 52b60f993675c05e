import type { BasicContext } from '../lifecycle/part.ts';
import type { CallResult, PeerCall } from '../peer/calls.ts';
import type { WithCalls } from '../peer/part.ts';
import type { WithReplicas } from '../replication/part.ts';
import type { Replica } from '../replication/replica.ts';

/** A report with a gap is worth more than one that waits for a frozen broker. */
export const REPORT_TIMEOUT_MS = 1000;

/** Asks each broker its own question, all at once, and gives the results by broker id. */
export async function askBrokers<Question, Answer>(
  { image, calls }: BasicContext & WithCalls,
  call: PeerCall<Question, Answer>,
  questions: Iterable<readonly [brokerId: number, question: Question]>,
  timeoutMs = REPORT_TIMEOUT_MS,
): Promise<Map<number, CallResult<Answer>>> {
  const results = [...questions].map(async ([id, question]): Promise<[number, CallResult<Answer>]> => {
    const callee = image.brokers.get(id);
    if (callee === undefined) return [id, { answered: false, reason: 'it is not registered' }];
    return [id, await calls.ask(callee, call, question, timeoutMs)];
  });
  return new Map(await Promise.all(results));
}

/** Asks brokers about partitions, in one call to each. What is missing from the result was not answered. */
export class PartitionQuestions {
  readonly #byBroker = new Map<number, Map<string, Set<number>>>();

  add(brokerId: number, topicId: string, partition: number): void {
    const topics = this.#byBroker.get(brokerId) ?? new Map<string, Set<number>>();
    this.#byBroker.set(brokerId, topics.set(topicId, (topics.get(topicId) ?? new Set<number>()).add(partition)));
  }

  async ask<Fact>(broker: BasicContext & WithCalls, call: PartitionCall<Fact>): Promise<FactFinder<Fact>> {
    const questions = [...this.#byBroker].map(
      ([id, topics]) => [id, Object.fromEntries([...topics].map(([topicId, asked]) => [topicId, [...asked]]))] as const,
    );
    const results = await askBrokers(broker, call, questions);
    return (brokerId, topicId, partition) => {
      const result = results.get(brokerId);
      return result?.answered ? result.answer[topicId]?.[partition] : undefined;
    };
  }
}

/** Both the question and the answer are by topic id. */
export type PartitionCall<Fact> = PeerCall<Record<string, number[]>, Record<string, Record<number, Fact>>>;
type FactFinder<Fact> = (brokerId: number, topicId: string, partition: number) => Fact | undefined;

export function servePartitionCall<Fact>(
  broker: WithCalls & WithReplicas,
  call: PartitionCall<Fact>,
  factOf: (replica: Replica) => Fact | undefined,
): void {
  broker.calls.serve(call, (question) => {
    const asked = new Map(Object.entries(question).map(([topicId, partitions]) => [topicId, new Set(partitions)]));
    const answer: Record<string, Record<number, Fact>> = {};
    for (const replica of broker.replicas()) {
      const { topicId, partition } = replica;
      const fact = asked.get(topicId)?.has(partition) ? factOf(replica) : undefined;
      if (fact === undefined) continue;
      answer[topicId] ??= {};
      answer[topicId][partition] = fact;
    }
    return answer;
  });
}
