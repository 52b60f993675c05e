// Adds a part to a copy of the source, as docs/contributing.md says.
import { expect, test } from 'vitest';
import { freePortRange } from '../support/free-ports.ts';
import { SourceCopy } from '../support/source-copy.ts';

const useOn = (port: number) => `
import { readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import { CountDeletions } from './broker/deletions/part.ts';
import { runBroker } from './broker/process/run-broker.ts';
import { ApiVersions } from './broker/protocol/messages/api-versions.ts';
import { parseBrokerConfig } from './broker/settings/broker-config.ts';
import { eventually } from './test/support/eventually.ts';
import { ask } from './test/support/wire-client.ts';

let loads = 0;
registerHooks({ load: (url, context, next) => ((loads += Number(url.endsWith('/counter.ts'))), next(url, context)) });
const listeners = 'CLIENT://127.0.0.1:${port},PEER://127.0.0.1:0,ADMIN://127.0.0.1:0';
const broker = await runBroker(parseBrokerConfig({ 'log.dirs': process.cwd() + '/data', listeners, 'log.level': 'error' }).value);
await broker.untilReady();
const headers = { authorization: 'Bearer ' + readFileSync('data/admin.token', 'utf8').trim() };
const admin = (path, method, body) =>
  fetch('http://127.0.0.1:' + broker.adminPort + path, {
    method,
    body,
    headers: body ? { ...headers, 'content-type': 'application/json' } : headers,
  });
const observe = async () => ({
  loads,
  advertised: (await ask(${port}, ApiVersions, {}, 0)).apiKeys.at(-1).apiKey,
  handler: (await ask(${port}, CountDeletions, {})).count,
  route: await (await admin('/v1/deletions')).json(),
  metric: (await (await admin('/metrics')).text()).match(/^deleted_topics_total .*/m)[0],
});
const before = await observe();
// The first deletion may come before the counter has loaded.
await eventually(async () => {
  await admin('/v1/topics', 'POST', '{"name": "orders"}');
  await admin('/v1/topics/orders', 'DELETE');
  return (await observe()).handler > 0;
});
console.log(JSON.stringify([before, await observe()]));
await broker.stop();
`;

function withPartBefore(next: string): SourceCopy {
  const copy = new SourceCopy('broker', 'admin-api', 'test/support');
  copy.writeExample('broker/deletions/counter.ts');
  copy.writeExample('broker/deletions/part.ts');
  copy.replace('broker/parts.ts', /^/, "import { deletionCounterPart, deletionsPart } from './deletions/part.ts';\n");
  copy.replace('broker/parts.ts', new RegExp(`\\.add\\(${next}\\)`), '.add(deletionCounterPart).add(deletionsPart)$&');
  copy.replace('admin-api/contract/routes.ts', /(?<=const ROUTES = \{)/, "'GET /v1/deletions': {},");
  return copy;
}

test('a folder and a line in the list give a broker a handler, a call, a route, a metric, and code that loads late', async () => {
  const copy = withPartBefore('kafkaApiPart');
  expect(await copy.typeErrors('broker/broker.ts')).toEqual([]);
  copy.write('use.ts', useOn(await freePortRange(1)));
  const seen = (count: number) => ({
    loads: count,
    advertised: 1000,
    handler: count,
    route: [{ answered: true, answer: count }],
    metric: `deleted_topics_total ${count}`,
  });
  expect(await copy.run('use.ts')).toEqual([seen(0), seen(1)]);
});

test('a part that is listed too early, or has a handler that needs more than it does, does not compile', async () => {
  const copy = withPartBefore('peersPart');
  copy.replace('broker/deletions/part.ts', /Call<Needs>/, 'Call<Needs & { readonly extra: number }>');
  expect(await copy.typeErrors('broker/broker.ts')).toEqual([
    expect.stringMatching(/^broker\/deletions\/part\.ts.*'extra' is missing/),
    expect.stringMatching(/^broker\/parts\.ts.*'calls' is missing/),
  ]);
});
