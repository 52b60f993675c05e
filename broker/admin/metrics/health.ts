import type { PartitionHealth } from '../../../admin-api/contract.ts';
import type { WithSession } from '../../controller-api/context.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { PartitionShape } from '../../metadata/entities/topics.ts';
import { NO_LEADER } from '../../metadata/image.ts';
import { shapeGroups } from '../../metadata/index/queries.ts';
import { partitionHealth } from '../partition-health.ts';
import type { Page } from './page.ts';
import { Tally } from './tally.ts';

const SHAPES_PER_STEP = 500;

/** A partition is reported by its leader, or by the controller if it has none. */
export function* writeHealth(
  page: Page,
  { image, brokerId, registered, isController }: BasicContext & WithSession,
): Generator<void> {
  const isOurs = ({ leader }: PartitionShape): boolean =>
    leader === NO_LEADER ? isController : registered && leader === brokerId;
  const health = new Tally<keyof PartitionHealth>();
  const outOfSync = new Tally([...image.brokers.keys()].map((id) => [id, 0]));
  const ours = [...shapeGroups(image)].filter(({ shape }) => isOurs(shape));
  for (let first = 0; first < ours.length; first += SHAPES_PER_STEP) {
    const shapes = ours.slice(first, first + SHAPES_PER_STEP);
    for (const [name, count] of Object.entries(partitionHealth(image, shapes))) {
      health.add(name as keyof PartitionHealth, count);
    }
    for (const { shape, count } of shapes) for (const id of missingFromIsr(shape)) outOfSync.add(id, count);
    yield;
  }
  page.add('tidemark_under_replicated_partitions', [], health.of('underReplicated'));
  page.add('tidemark_at_min_isr_partitions', [], health.of('atMinIsr'));
  page.add('tidemark_under_min_isr_partitions', [], health.of('underMinIsr'));
  page.add('tidemark_offline_partitions', [], health.of('offline'));
  page.add('tidemark_leader_partitions', [], health.of('total') - health.of('offline'));
  page.add('tidemark_non_preferred_leader_partitions', [], health.of('nonPreferredLeader'));
  page.add('tidemark_reassigning_partitions', [], health.of('reassigning'));
  for (const [follower, count] of outOfSync) page.add('tidemark_out_of_sync_replicas', [follower], count);
}

/** A replica that a reassignment is still filling is not yet expected there. */
function missingFromIsr({ replicas, adding, isr, leader }: PartitionShape): number[] {
  return replicas.filter((id) => !adding.includes(id) && (leader === NO_LEADER || !isr.includes(id)));
}
