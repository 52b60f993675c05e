import { afterAll, beforeAll, expect, test } from 'vitest';
import { DescribeConfigs } from '../../broker/protocol/messages/describe-configs.ts';
import { IncrementalAlterConfigs } from '../../broker/protocol/messages/incremental-alter-configs.ts';
import { syncLogLevel } from '../../operator/cluster/log-level.ts';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { ask } from '../support/wire-client.ts';

const LOGGER = { resourceType: 8, resourceName: '1' };

let cluster: DevCluster;
const { tidemark } = commandLineOf(() => cluster);

const levelsAre = (...levels: string[]) =>
  eventually(async () => expect((await cluster.admin().logLevels()).map(({ level }) => level)).toEqual(levels));
const describeLogger = async () => (await ask(cluster.ports[1], DescribeConfigs, { resources: [LOGGER] })).results[0];

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 2 });
});
afterAll(() => cluster?.stop());

test('the command changes what one broker prints, and a level with a time ends by itself', async () => {
  await eventually(async () => {
    expect((await tidemark('log-level DEBUG --broker 1 --for 1h')).stdout).toMatch(/^1 +debug +back to info in 60m$/m);
  });
  await levelsAre('info', 'debug');
  expect(await describeLogger()).toMatchObject({ configs: [{ name: 'root', value: 'DEBUG' }] });
  await eventually(() => /"level":20.*"node":1.*a client connected/.test(cluster.output));
  expect(cluster.output).not.toMatch(/"level":20.*"node":0/);

  // Each broker is told directly, since a call between brokers may time out.
  for (const id of [0, 1]) await cluster.admin(id).changeLogLevel({ level: 'error', forMs: 1, brokers: [id] });
  await eventually(() => /"node":1,"from":"error","to":"info"/.test(cluster.output));
  await levelsAre('info', 'info');
  await expect(cluster.admin().changeLogLevel({ level: 'warn', brokers: [0, 7] })).rejects.toThrow('no broker 7');
});

test("Kafka's tools set the level of the logger root", async () => {
  const alter = async (name: string, value: string, { configOperation = 0, validateOnly = false, broker = 1 } = {}) => {
    const resources = [{ ...LOGGER, configs: [{ name, value, configOperation }] }];
    return (await ask(cluster.ports[broker], IncrementalAlterConfigs, { resources, validateOnly })).responses[0]
      .errorCode;
  };
  expect([
    await alter('root', 'WARN'),
    await alter('root', 'DEBUG', { validateOnly: true }),
    await alter('kafka.server', 'DEBUG'),
    await alter('root', 'LOUD'),
    await alter('root', '', { configOperation: 1 }),
    await alter('root', 'DEBUG', { broker: 0 }),
  ]).toEqual([0, 0, 40, 40, 42, 42]);
  await levelsAre('info', 'warn');
});

test("the operator gives running brokers the spec's level, and leaves one set by hand until the spec changes", async () => {
  const events: string[] = [];
  const sync = (settings: object, ...levels: string[]) =>
    eventually(async () => {
      await syncLogLevel(cluster.admin(), { settings, onChange: async (event) => void events.push(event) });
      expect((await cluster.admin().logLevels()).map(({ level }) => level)).toEqual(levels);
    });
  await sync({ 'log.level': 'error' }, 'error', 'error');
  await cluster.admin().changeLogLevel({ level: 'debug', brokers: [0] });
  await sync({ 'log.level': 'error' }, 'debug', 'error');
  await sync({}, 'info', 'info');
  expect([...new Set(events)]).toEqual([
    'Changed log.level from info to error.',
    'Changed log.level from error to info.',
  ]);
});
