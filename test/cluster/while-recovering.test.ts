import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PARTS } from '../../broker/parts.ts';
import { runBroker } from '../../broker/process/run-broker.ts';
import { logsPart } from '../../broker/replication/logs-part.ts';
import { parseBrokerConfig } from '../../broker/settings/broker-config.ts';

test('the admin port answers while the logs are being recovered, and says so', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'tidemark-recovering-'));
  const listeners = 'CLIENT://127.0.0.1:0,PEER://127.0.0.1:0,ADMIN://127.0.0.1:0';
  const config = parseBrokerConfig({ 'log.dirs': directory, listeners, 'log.level': 'error' }).value;
  const [opened, recovered] = [Promise.withResolvers<number>(), Promise.withResolvers<object>()];
  const slowRecovery = {
    name: 'slow recovery',
    start({ adminPort }) {
      opened.resolve(adminPort);
      return recovered.promise;
    },
  };
  const starting = runBroker(config, PARTS.parts.toSpliced(PARTS.parts.indexOf(logsPart), 0, slowRecovery));
  onTestFinished(async () => {
    recovered.resolve({});
    await (await starting).stop();
    rmSync(directory, { recursive: true });
  });
  const url = `http://127.0.0.1:${await opened.promise}`;
  const headers = { authorization: `Bearer ${readFileSync(join(directory, 'admin.token'), 'utf8').trim()}` };
  const get = async (path: string) => {
    const response = await fetch(url + path, { headers });
    return `${response.status} ${await response.text()}`;
  };

  expect(await get('/healthz')).toBe('200 ok\n');
  expect(await get('/readyz')).toBe('503 recovering its logs\n');
  expect(await get('/v1/cluster')).toMatch(/^200 .*"reason":"recovering its logs"/);
  expect(await get('/v1/survey')).toBe('200 {"brokers":[]}');
  expect(await get('/v1/topics')).toMatch(/^503 .*BROKER_NOT_AVAILABLE.*recovering its logs/);
  expect(await get('/metrics')).toMatch(/^200 .*^tidemark_disk_free_bytes \d.*^tidemark_broker_ready 0$/ms);

  recovered.resolve({});
  await (await starting).untilReady();
  expect(await get('/v1/topics')).toMatch(/^200 /);
  expect(await get('/metrics')).toMatch(/^tidemark_hosted_replicas 0$/m);
});
