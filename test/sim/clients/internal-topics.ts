import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { TRANSACTIONS_TOPIC } from '../../../broker/transactions/context.ts';
import type { World } from '../../world/world.ts';
import { SimulatedClient } from './client.ts';

const KEY_TYPE = { group: 0, transaction: 1 };

/** Has a healthy cluster make the topics of both coordinators, as it does for the first client that asks for one. */
export async function createInternalTopics(world: World): Promise<void> {
  for (const keyType of Object.values(KEY_TYPE)) {
    const client = new SimulatedClient(world, 'setup');
    const ask = () => client.send(FindCoordinator, { keyType, coordinatorKeys: ['any'] }, 30_000);
    world.watch(client.connectToAny().then(ask));
  }
  const areMade = () => [OFFSETS_TOPIC, TRANSACTIONS_TOPIC].every((name) => world.image.topicIdsByName.has(name));
  await world.until('the internal topics are not made', () => areMade() && world.isHealthy);
}
