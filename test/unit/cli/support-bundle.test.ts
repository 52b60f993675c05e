import { expect, test } from 'vitest';
import { checkBrokerSettings } from '../../../apply/broker-settings.ts';
import { Contents } from '../../../cli/bundle/contents.ts';
import { redactLog, redactText } from '../../../cli/bundle/redact.ts';
import { Session } from '../../../cli/connect/session.ts';
import { gatherSupportBundle } from '../../../cli/jobs/support-bundle.ts';
import { renderFindings } from '../../../cli/views/findings.ts';
import { describeProblems } from '../../../crds/problems.ts';
import { BROKER_NAMES } from './facts.ts';
import { apiWith, brokerPod, CLUSTER } from './kubernetes.ts';

const JAAS = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="a" password="PLANTED";';
const PEM = '-----BEGIN RSA PRIVATE KEY-----\nPLANTED\nPLANTED\n-----END RSA PRIVATE KEY-----';
const PASTED = {
  'sasl.jaas.config': JAAS,
  'listener.name.client.plain.sasl.jaas.config': 'PLANTED',
  'ssl.keystore.password': 'PLANTED',
  'ssl.truststore.password': 123456789,
  'ssl.keystore.key': PEM,
  'basic.auth.user.info': 'a:PLANTED',
  'my.own.thing': 'PLANTED: "PLANTED" is PLANTED',
  login: 'PLANTED',
  nested: { deep: 'PLANTED' },
};
const LEAK = /PLANTED|123456789/;

/** As the operator writes it into a status, an Event and its log. */
function refusalOf(config: object): string {
  return describeProblems(checkBrokerSettings(config).problems);
}

test.each([
  ...Object.entries(PASTED).map(([key, value]) => refusalOf({ [key]: value })),
  refusalOf({ 'num.partition': 3, ...PASTED }),
  JAAS,
  PEM,
  PEM.slice(0, 45),
  'Authorization: Bearer PLANTED',
  'sent Bearer PLANTED-PLANTED',
  'eyJhbGciOiJSUzI1NiJ9.PLANTED.PLANTED',
  'cannot reach https://admin:PLANTED@store:8080/v1',
  'GET /hook?access_token=PLANTED',
  'AWS_SECRET_ACCESS_KEY=PLANTED',
  '{"storedKey":"PLANTED","serverKey":"PLANTED"}',
  "--set 'sasl.password = PLANTED'",
])('no credential is left of %s, as text, in a log, or in JSON that was cut short', (text) => {
  const line = JSON.stringify({ msg: text, level: 30 });
  for (const redacted of [redactText(text), redactLog(text), redactLog(line), redactLog(line.slice(0, -3))]) {
    expect(redacted).not.toMatch(LEAK);
  }
  expect(JSON.parse(redactLog(line)).level).toBe(30);
});

test.each([
  refusalOf({ 'num.partition': 3, 'log.retention.ms': 'a week' }),
  'spec.config["cleanup.policy"] is missing: cleanup.policy=compact stays.',
  'The Secret events-admin-token is missing. Does the operator run?',
  'tidemark_log_size_bytes{topic="password-resets",partition="0"} 12',
  'tidemark_log_size_bytes{topic="token"} 12',
  'admin.token.file=/etc/tidemark/token',
  '{"kind":"Topic","key":"shop/orders","secretName":"shop"}',
])('what only sounds like one stays: %s', (text) => {
  expect([redactText(text), redactLog(text)]).toEqual([text, text]);
});

test('a bundle of a Cluster without a broker that answers has its objects, Events and logs, and no credential', async () => {
  const config = { 'num.partitions': 6, 'num.partition': '3', ...PASTED };
  const annotations = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ spec: { config } }),
    'vault.example.com/agent': 'PLANTED',
  };
  const message = refusalOf(PASTED);
  const metadata = { ...CLUSTER.metadata, annotations, managedFields: [{ manager: 'PLANTED' }] };
  const status = {
    observedGeneration: 1,
    conditions: [{ type: 'Ready', status: 'False', reason: 'InvalidSpec', message }],
  };
  const sidecar = {
    name: 'agent',
    args: ['PLANTED'],
    env: [{ name: 'ANYTHING', value: 'PLANTED' }],
    livenessProbe: { exec: { command: ['PLANTED'] }, httpGet: { httpHeaders: [{ name: 'X', value: 'PLANTED' }] } },
  };
  const containerStatuses = [
    { name: 'broker', restartCount: 1 },
    { name: 'agent', lastState: { terminated: { exitCode: 1, message: 'dying with PLANTED' } } },
  ];
  const volumes = [{ csi: { volumeAttributes: { x: 'PLANTED' } } }];
  const event = (apiVersion: string, name: string, text: string) => ({
    ...{ metadata: {}, lastTimestamp: '2001', involvedObject: { apiVersion, name }, message: text },
  });
  const api = {
    ...apiWith({
      Cluster: [{ metadata, spec: { ...CLUSTER.spec, config, pod: { annotations } }, status }],
      Topic: [{ metadata, spec: { cluster: 'events', config }, status }],
      Pod: [brokerPod(0, { spec: { containers: [sidecar], volumes }, status: { containerStatuses } })],
      Deployment: 'forbidden',
      Event: [
        event('tidemark.dev/v1', 'events', message),
        event('v1', 'events-0', 'Back-off'),
        event('v1', 'till-0', 'PLANTED'),
      ],
    }),
    podLog: async (_, { previous }) =>
      `${JSON.stringify({ previous, msg: message })}\nthe token is THE-ADMIN-PLANTED\n`,
  };
  const target = {
    place: {
      kind: 'kubernetes',
      ...BROKER_NAMES,
      title: 'events',
      kubectl: 'kubectl -n shop',
      cluster: 'events',
      flags: '',
    },
    kubernetes: { api, name: CLUSTER.metadata },
    token: async () => 'THE-ADMIN-PLANTED',
    adminEndpoints: async () => [],
  };
  const options = { maxBytes: 2 ** 20, renderFindings: (findings) => renderFindings(findings).join('\n') };
  const { files, gaps } = await gatherSupportBundle(new Session(target, {}), options);

  expect(files.filter(({ text }) => LEAK.test(text))).toEqual([]);
  const texts = Object.fromEntries(files.map(({ path, text }) => [path, text]));
  expect(gaps.map(({ path }) => path)).toEqual(['cluster', 'operator']);
  expect(texts['doctor.txt']).toContain('The Topic events is not Ready: InvalidSpec');
  expect(texts['broker-0/previous.log']).toContain('"previous":true');
  expect(JSON.parse(texts['kubernetes/events.json'])).toHaveLength(2);
  expect(JSON.parse(texts['kubernetes/cluster.json']).spec.config).toMatchObject({
    'num.partitions': 6,
    'num.partition': '3',
    'sasl.jaas.config': '[redacted]',
  });
});

test('a bundle keeps within its size by cutting lists and logs, and says so', async () => {
  const numbers = [...Array(1000).keys()];
  const contents = new Contents(2000, []);
  await contents.add([
    { path: 'list.json', read: async () => numbers },
    { path: 'whole.json', read: async () => ({ numbers }) },
    { path: 'failed.json', read: () => Promise.reject(new Error('no answer')) },
  ]);
  await contents.add([{ path: 'broker.log', read: async () => numbers.map((line) => `é ${line}`).join('\n') }]);
  const [list, log] = contents.files.map(({ text }) => text);
  expect(Buffer.byteLength(list + log)).toBeLessThanOrEqual(2000);
  expect([JSON.parse(list)[0], log.endsWith('é 999\n')]).toEqual([0, true]);
  expect(Object.fromEntries(contents.gaps.map(({ path, why }) => [path, why]))).toEqual({
    'list.json': `It has only the first ${JSON.parse(list).length} of 1000 items.`,
    'whole.json': 'It is larger than 666 bytes.',
    'failed.json': 'no answer',
    'broker.log': expect.stringMatching(/^It has only the last \d+ of 1000 lines/),
  });
});
