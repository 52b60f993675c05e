import type { TopicPartition } from '../coordination/admission.ts';
import { sleep } from '../host/clock.ts';
import { topicNamed } from '../metadata/image.ts';
import { OFFSETS_TOPIC } from '../metadata/topic-names.ts';
import type { PeerCall } from '../peer/calls.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import type { Ending } from '../protocol/records/marker.ts';
import { endAcknowledged } from '../replication/acknowledgement.ts';
import type { ServedPartition } from '../replication/served-partition.ts';
import type { TransactionContext } from './context.ts';

const FIRST_RETRY_MS = 10;
const LAST_RETRY_MS = 500;

/** Answers, for each partition, whether its marker is acknowledged. */
const WRITE_MARKERS: PeerCall<{ ending: Ending; partitions: readonly TopicPartition[] }, boolean[]> = {
  name: 'writeMarkers',
};

/** The coordinator's side. A topic that has been deleted needs no marker. */
export async function deliverMarkers(
  context: TransactionContext,
  ending: Ending,
  partitions: readonly TopicPartition[],
  isWanted: () => boolean,
): Promise<void> {
  let left = partitions;
  for (let delayMs = FIRST_RETRY_MS; isWanted(); delayMs = Math.min(2 * delayMs, LAST_RETRY_MS)) {
    const byLeader = new Map<number, TopicPartition[]>();
    for (const [topic, partition] of left) {
      const leader = topicNamed(context.image, topic)?.partitions[partition]?.leader;
      if (leader === undefined) continue;
      const led = byLeader.get(leader) ?? [];
      byLeader.set(leader, led);
      led.push([topic, partition]);
    }
    left = (await Promise.all([...byLeader].map(([leader, led]) => askLeader(context, leader, ending, led)))).flat();
    if (left.length === 0) return;
    await sleep(context.host.clock, delayMs);
  }
}

/** The side of the partitions' leaders. */
export function serveMarkers(context: TransactionContext): void {
  // It answers before the caller would take the link for dead.
  const timeoutMs = context.config['broker.session.timeout.ms'] / 2;
  context.calls.serve(WRITE_MARKERS, ({ ending, partitions }) =>
    Promise.all(
      partitions.map(async ([topic, partition]) => {
        const topicId = context.registered ? context.image.topicIdsByName.get(topic) : undefined;
        const replica = topicId === undefined ? undefined : context.partitions.find(topicId, partition);
        if (replica === undefined || !writeMarker(context, replica, ending)) return false;
        return (await endAcknowledged(replica, context.host.clock, timeoutMs)) === ErrorCode.NONE;
      }),
    ),
  );
}

/** Whether the log holds the marker now. A group coordinator that is still loading would miss it, so it has to wait. */
export function writeMarker({ groups }: TransactionContext, replica: ServedPartition, ending: Ending): boolean {
  const { id, endOffset } = replica.log;
  const holdsOffsets = id.topic === OFFSETS_TOPIC;
  const offsets = holdsOffsets ? groups.servingTable(id.partition) : undefined;
  if (holdsOffsets && offsets === undefined) return false;
  if (!replica.appendMarker(ending).ok) return false;
  // A marker that was here already has taken effect already.
  if (replica.log.endOffset > endOffset) offsets?.endTransaction(ending.producerId, ending.commits);
  return true;
}

/** Resolves to the partitions that are still to do. */
async function askLeader(
  { image, calls, config }: TransactionContext,
  leader: number,
  ending: Ending,
  partitions: readonly TopicPartition[],
): Promise<readonly TopicPartition[]> {
  const broker = image.brokers.get(leader);
  const result =
    broker && (await calls.ask(broker, WRITE_MARKERS, { ending, partitions }, config['broker.session.timeout.ms']));
  return result?.answered ? partitions.filter((_, index) => !result.answer[index]) : partitions;
}
