// A replica that begins to copy after retention has run cannot learn from the batches what producers wrote before.
// Without that it would store a retry twice, or let a fenced producer write, once it leads.
import type { LogStore, ProducerState } from '../log/log.ts';
import { stateBefore } from '../log/producers/producer-states.ts';
import type { PartitionId } from '../metadata/image.ts';
import { type Callee, isUnknownCall, type PeerCall, type PeerCalls } from '../peer/calls.ts';

const PAGE_PRODUCERS = 2000;
const CALL_TIMEOUT_MS = 30_000;

interface Question extends PartitionId {
  readonly beforeOffset: number;
  readonly afterId: number;
}

/** A page in the order of ids, of which the last is not full. Null if the log cannot tell. */
const PRODUCERS_CALL: PeerCall<Question, readonly ProducerState[] | null> = { name: 'earlierProducers' };

export function serveEarlierProducers(calls: PeerCalls, logs: LogStore): void {
  calls.serve(PRODUCERS_CALL, ({ topicId, partition, beforeOffset, afterId }) => {
    const log = logs.get(topicId, partition);
    if (log === undefined || log.failed || log.truncating || log.endOffset < beforeOffset) return null;
    const later = [...log.producers()].filter(({ id }) => id > afterId).sort((a, b) => a.id - b.id);
    const page: ProducerState[] = [];
    for (const state of later) {
      const earlier = stateBefore(state, beforeOffset);
      if (earlier !== undefined && page.push(earlier) === PAGE_PRODUCERS) break;
    }
    return page;
  });
}

/** Undefined if the leader could not be asked. A leader of release 0.1.0 has none to give. */
export async function askEarlierProducers(
  calls: PeerCalls,
  leader: Callee,
  { topicId, partition }: PartitionId,
  beforeOffset: number,
): Promise<ProducerState[] | undefined> {
  for (const producers: ProducerState[] = []; ; ) {
    const question = { topicId, partition, beforeOffset, afterId: producers.at(-1)?.id ?? -1 };
    const result = await calls.ask(leader, PRODUCERS_CALL, question, CALL_TIMEOUT_MS);
    if (isUnknownCall(result)) return [];
    if (!result.answered || result.answer === null) return undefined;
    producers.push(...result.answer);
    if (result.answer.length < PAGE_PRODUCERS) return producers;
  }
}
