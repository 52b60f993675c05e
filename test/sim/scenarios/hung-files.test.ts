// Four files that hang take all of a broker's threads for the disk, so no other file is read or synced either.
import { expect, test } from 'vitest';
import { topicNamed } from '../../../broker/metadata/image.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { batchOf } from '../../support/batches.ts';
import { slowReadsOf } from '../../support/slow-reads.ts';
import { LOG_DIRECTORY, type Machine } from '../../world/machine.ts';
import { World } from '../../world/world.ts';
import { SimulatedClient } from '../clients/client.ts';
import { slowDisk } from '../faults/sickness.ts';

const HUNG = [0, 1, 2, 3];
const SOUND = 4;

test.each(['controller', 'other broker'])('consumers read elsewhere once four files hang on the %s', async (who) => {
  const world = new World({ seed: 1, brokers: 3, settings: { 'log.scrub.bytes.per.second': '0' } });
  await world.startAll();
  const sick = world.machines.find((each) => (each === world.controller) === (who === 'controller')) as Machine;
  const reads = HUNG.map((at) => slowReadsOf(sick.disk, world.scheduler, `${LOG_DIRECTORY}/orders-${at}/`));
  const replicas = [0, 1, 2].map((rank) => (sick.id + rank) % 3);
  await world.order('createTopics', { name: 'orders', assignment: Array(5).fill(replicas), config: {} });
  await world.run(1000);
  for (const replica of sick.replicas) replica.append(batchOf(['record']), 'all');
  await world.run(1000);
  for (const { log } of sick.replicas) log.distrustCache();
  for (const each of reads) each.delayMs = Infinity;

  const fetch = async (machine: Machine, indexes: number[]) => {
    const client = new SimulatedClient(world, 'reader');
    await world.resultOf(client.connect(machine));
    const partitions = indexes.map((partition) => ({ partition, fetchOffset: 0, partitionMaxBytes: 1000 }));
    const request = { maxWaitMs: 500, minBytes: 1, maxBytes: 10_000, topics: [{ topic: 'orders', partitions }] };
    const { responses } = await world.resultOf(client.send(Fetch, request, 30_000, 12));
    return responses[0].partitions.map(({ errorCode, records }) => errorCode || (records?.length ? 'read' : 'empty'));
  };
  await fetch(sick, HUNG);
  slowDisk(world, sick, { appendMs: 0, syncMs: 1e9 });
  expect(await fetch(sick, [SOUND])).toEqual(['empty']);

  await world.until('it is not put on probation', () => world.image.layout.probation?.[sick.id] !== undefined, 35_000);
  await world.run(60_000);
  expect(world.image.layout.probation?.[sick.id]?.reason).toBe('slow_disk');
  expect(world.controller).not.toBe(sick);
  for (const [index, { leader }] of topicNamed(world.image, 'orders').partitions.entries()) {
    expect(await fetch(sick, [index])).toEqual([ErrorCode.NOT_LEADER_OR_FOLLOWER]);
    expect(await fetch(world.machines[leader], [index])).toEqual(['read']);
  }
});
