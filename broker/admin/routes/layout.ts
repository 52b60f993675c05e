import type { ChangeLayout, LayoutInfo, StopAnswer } from '../../../admin-api/contract.ts';
import { checkAutoBalanceFormat } from '../../controller/decisions/auto-balance.ts';
import type { Job } from '../../host/scheduler.ts';
import { each } from '../../host/slices.ts';
import { Ailment, ailmentOf } from '../../metadata/ailment.ts';
import { isActive } from '../../metadata/image.ts';
import { shapeGroups } from '../../metadata/index/queries.ts';
import { isReassigning } from '../../metadata/layout.ts';
import { checkListedMembers, listedMembers, memberCount } from '../../metadata/members.ts';
import { standingOf, statusOf } from '../../metadata/standing.ts';
import { quoted } from '../../settings/setting.ts';
import { clusterSpread, oncePerImage } from '../image-figures.ts';
import { Tally } from '../metrics/tally.ts';
import { RequestError } from '../request-error.ts';
import type { ChangeContext, RouteContext, RunJob } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage } from './lookups.ts';

export function describeLayout(broker: RouteContext): Job<LayoutInfo> {
  return layoutOf(currentImage(broker));
}

const layoutOf = oncePerImage(function* (image): Job<LayoutInfo> {
  const { demoted, balancingTargets } = image.layout;
  const leavingIds = [...image.brokers.keys()].filter((id) => statusOf(image, id).leaving).sort((a, b) => a - b);
  const needed = new Set(balancingTargets);
  const hosted = new Tally<number>();
  let reassigning = 0;
  yield* each(shapeGroups(image), ({ shape, count }) => {
    if (isReassigning(shape)) reassigning += count;
    for (const id of shape.adding) needed.add(id);
    for (const id of shape.replicas) hosted.add(id, count);
  });
  const deleting = new Set<number>();
  if (leavingIds.length > 0) yield* each(image.tombstones.values(), ({ brokerId }) => deleting.add(brokerId));
  // A broker that is down cannot delete its logs, and is not waited for.
  const isDrained = (id: number): boolean =>
    hosted.of(id) === 0 && !(deleting.has(id) && isActive(image.brokers.get(id)));
  const cannotCopy = (id: number): boolean =>
    !standingOf(image, id).mayJoinIsr || ailmentOf(image, id) === Ailment.FULL;
  return {
    brokers: memberCount(image.layout),
    members: listedMembers(image.layout)?.slice(),
    demoted: [...demoted],
    balancing: balancingTargets !== null,
    autoBalance: image.layout.autoBalance === true,
    balancedByLoad: image.layout.balanceRounds !== undefined,
    leaving: leavingIds.map((id) => ({ id, replicas: hosted.of(id), drained: isDrained(id) })),
    reassigning,
    waitingForBrokers: [...needed].filter(cannotCopy).sort((a, b) => a - b),
    spread: yield* clusterSpread(image),
  };
});

export async function changeLayout(broker: ChangeContext, change: ChangeLayout, run: RunJob): Promise<LayoutInfo> {
  if (change.brokers !== undefined && change.members !== undefined)
    throw new RequestError('INVALID_REQUEST', 'Give brokers or members, not both.');
  const image = currentImage(broker);
  // A controller of release 0.1.0 would pass over these.
  const refusal =
    (change.autoBalance ? checkAutoBalanceFormat(image) : undefined) ?? (change.members && checkListedMembers(image));
  if (refusal !== undefined) throw RequestError.of(refusal);
  await ask(broker, 'changeLayout', [change]);
  return run(describeLayout(broker));
}

/** The controller answers, since any other broker's copy of the metadata may be a commit behind. */
export async function askMayStop(broker: ChangeContext, id: string): Promise<StopAnswer> {
  if (!/^\d{1,9}$/.test(id)) throw new RequestError('INVALID_REQUEST', `A broker's id is a number, not ${quoted(id)}.`);
  currentImage(broker);
  const [verdict = { mayStop: false }] = await ask(broker, 'mayStop', [Number(id)]);
  return verdict;
}
