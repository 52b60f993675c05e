import type { ChangeLayout, LayoutInfo, StopAnswer } from '../../../admin-api/contract.ts';
import { type ClusterImage, isActive } from '../../metadata/image.ts';
import { countPartitions } from '../../metadata/index/queries.ts';
import { isReassigning } from '../../metadata/layout.ts';
import { spreadOf } from '../../metadata/spread.ts';
import { standingOf, statusOf } from '../../metadata/standing.ts';
import { quoted } from '../../settings/setting.ts';
import { RequestError } from '../request-error.ts';
import type { ChangeContext, RouteContext } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage, namedPartitions } from './lookups.ts';

export function describeLayout(broker: RouteContext): LayoutInfo {
  const image = currentImage(broker);
  const { brokers, demoted, balancingTargets } = image.layout;
  const moving = namedPartitions(image, isReassigning);
  const leavingIds = [...image.brokers.keys()].filter((id) => statusOf(image, id).leaving).sort((a, b) => a - b);
  const needed = new Set([...(balancingTargets ?? []), ...moving.flatMap(({ state }) => state.adding)]);
  return {
    brokers,
    demoted: [...demoted],
    balancing: balancingTargets !== null,
    leaving: leavingIds.map((id) => leavingBroker(image, id)),
    reassigning: moving.length,
    waitingForBrokers: [...needed].filter((id) => !standingOf(image, id).mayJoinIsr).sort((a, b) => a - b),
    spread: spreadOf(image),
  };
}

export async function changeLayout(broker: ChangeContext, change: ChangeLayout): Promise<LayoutInfo> {
  currentImage(broker);
  await ask(broker, 'changeLayout', [change]);
  return describeLayout(broker);
}

/** The controller answers, since any other broker's copy of the metadata may be a commit behind. */
export async function askMayStop(broker: ChangeContext, id: string): Promise<StopAnswer> {
  if (!/^\d{1,9}$/.test(id)) throw new RequestError('INVALID_REQUEST', `A broker's id is a number, not ${quoted(id)}.`);
  currentImage(broker);
  const [verdict = { mayStop: false }] = await ask(broker, 'mayStop', [Number(id)]);
  return verdict;
}

/** A broker that is down cannot delete its logs, and is not waited for. */
function leavingBroker(image: ClusterImage, id: number): LayoutInfo['leaving'][number] {
  const replicas = countPartitions(image, (shape) => shape.replicas.includes(id));
  const isDeleting = [...image.tombstones.values()].some(({ brokerId }) => brokerId === id);
  return { id, replicas, drained: replicas === 0 && !(isDeleting && isActive(image.brokers.get(id))) };
}
