import type { RemoveSetAside, SetAsideList, SetAsideOnBroker, SetAsideOnVolume } from '../../../admin-api/contract.ts';
import { within } from '../../host/clock.ts';
import type { PeerCall } from '../../peer/calls.ts';
import type { WithCalls } from '../../peer/part.ts';
import { quoted } from '../../settings/setting.ts';
import { askBrokers } from '../ask-brokers.ts';
import { RequestError } from '../request-error.ts';
import type { RouteContext } from '../route.ts';
import type { RemovalError, SetAsideInventory } from '../set-aside/inventory.ts';
import { currentImage } from './lookups.ts';

const LIST: PeerCall<null, SetAsideOnVolume | null> = { name: 'listSetAside' };
const REMOVE: PeerCall<string, RemovalError | null> = { name: 'removeSetAside' };

/** A slow volume must not make a call time out, which would close the link that other calls share. */
const VOLUME_TIMEOUT_MS = 5000;
const CALL_TIMEOUT_MS = VOLUME_TIMEOUT_MS + 1000;

export function serveSetAside({ calls, host }: RouteContext & WithCalls, inventory: SetAsideInventory): void {
  calls.serve(LIST, async () => {
    inventory.invalidate();
    return (await inventory.read(VOLUME_TIMEOUT_MS)) ?? null;
  });
  calls.serve(REMOVE, (path) =>
    within<RemovalError | null>(host.clock, VOLUME_TIMEOUT_MS, inventory.remove(path), () => ({
      code: 'REQUEST_TIMED_OUT',
      message: `Its volume has not finished within ${VOLUME_TIMEOUT_MS}ms. The removal goes on.`,
    })),
  );
}

export async function listSetAside(broker: RouteContext & WithCalls): Promise<SetAsideList> {
  const questions = [...currentImage(broker).brokers.keys()].sort((a, b) => a - b).map((id) => [id, null] as const);
  const results = await askBrokers(broker, LIST, questions, CALL_TIMEOUT_MS);
  const brokers = [...results].map(([id, result]): SetAsideOnBroker => {
    if (!result.answered) return { id, ...result };
    if (result.answer === null) return { id, answered: false, reason: 'its volume cannot be read, or is too slow' };
    return { id, answered: true, ...result.answer };
  });
  return { brokers };
}

export async function removeSetAside(view: RouteContext & WithCalls, { broker, path }: RemoveSetAside): Promise<void> {
  const callee = currentImage(view).brokers.get(broker);
  if (callee === undefined) throw new RequestError('NOT_FOUND', `There is no broker ${broker}.`);
  const result = await view.calls.ask(callee, REMOVE, path, CALL_TIMEOUT_MS);
  if (!result.answered) {
    throw new RequestError('BROKER_NOT_AVAILABLE', `Broker ${broker} did not confirm the removal: ${result.reason}.`);
  }
  if (result.answer === null) return;
  const { code, message } = result.answer;
  throw new RequestError(code, `Broker ${broker} has not removed ${quoted(path)}. ${message}`);
}
