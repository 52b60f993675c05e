import { afterAll, beforeAll, expect, test } from 'vitest';
import { type ApacheKafka, startApacheKafka } from '../../support/apache-kafka.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { CONSUMER_PROTOCOL_SCENARIOS, CONSUMER_PROTOCOL_SETTINGS } from './consumer-protocol-scenarios.ts';
import { differences, Side } from './scenario.ts';

let servers: [ApacheKafka, DevCluster] | [] = [];

beforeAll(async () => {
  // Kafka would assign on another thread, and answer the heartbeat that asked for it before that is done.
  const inline = { ...CONSUMER_PROTOCOL_SETTINGS, 'group.consumer.assignor.offload.enable': 'false' };
  servers = await Promise.all([
    startApacheKafka({ brokers: 1, settings: inline }),
    DevCluster.start({ brokers: 1, settings: CONSUMER_PROTOCOL_SETTINGS }),
  ]);
});

afterAll(() => Promise.all(servers.map((each) => each.stop())));

test.each(Object.entries(CONSUMER_PROTOCOL_SCENARIOS))('we coordinate as Kafka does: %s', async (_, scenario) => {
  const sides = servers.map(({ ports }) => new Side(ports[0], ''));
  for (const side of sides) await scenario(side);
  const [theirs, ours] = sides.map(({ notes }) => notes);
  expect(theirs.size).toBeGreaterThan(0);
  const found = [...theirs].flatMap(([label, note]) =>
    differences(note, ours.get(label)).map((each) => `${label}: ${each}`),
  );
  expect(found).toEqual([]);
});
