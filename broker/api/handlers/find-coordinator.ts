import { accept, ErrorCode, type Outcome, refuse } from '../../protocol/error-codes.ts';
import { FindCoordinator } from '../../protocol/messages/find-coordinator.ts';
import { findCoordinatorAccess } from '../access/group-rules.ts';
import { type Endpoint, liveEndpoints } from '../cluster-view.ts';
import { errorFields } from '../forwarding.ts';
import { type Call, defineHandler } from '../handler.ts';

const KeyType = { group: 0, transaction: 1, share: 2 } as const;

const NOWHERE = { nodeId: -1, host: '', port: -1 };
const NO_LEADER = refuse(
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  "The group's partition of __consumer_offsets has no leader on this listener.",
);

export const findCoordinator = defineHandler(FindCoordinator, findCoordinatorAccess, async (request, call) => {
  const served = await prepare(request.keyType, call);
  const { groups, image } = call.context;
  const live = liveEndpoints(image, call.listenerName);
  const find = (key: string): Omit<Endpoint, 'rack'> & ReturnType<typeof errorFields> => {
    if (!served.ok) return { ...NOWHERE, ...errorFields(served) };
    const endpoint = live.get(groups.locate(key));
    return { ...(endpoint ?? NOWHERE), ...errorFields(endpoint ? accept(null) : NO_LEADER) };
  };
  if (call.version < 4) return find(request.key);
  return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...find(key) })) };
});

async function prepare(keyType: number, { context }: Call): Promise<Outcome<null>> {
  if (keyType === KeyType.group) return context.groups.ensureTopic();
  if (keyType === KeyType.transaction || keyType === KeyType.share) {
    return refuse(ErrorCode.COORDINATOR_NOT_AVAILABLE, 'Tidemark coordinates no transactions or share groups.');
  }
  return refuse(ErrorCode.INVALID_REQUEST, `There is no coordinator of type ${keyType}.`);
}
