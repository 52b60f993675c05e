import { expect, test } from 'vitest';
import { clusterSchema } from '../../../crds/cluster.ts';
import { planCluster } from '../../../operator/cluster/plan.ts';
import { poolsFor } from './desired.ts';
import { startedBroker } from './started-broker.ts';

function manifestsOf(change: object, settings = {}) {
  const spec = clusterSchema.shape.spec.parse({ brokers: 3, storage: { size: '1Gi' }, ...change });
  const owner = { namespace: 'shop', name: 'events', uid: 'uid' };
  const defaults = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };
  const observed = { find: () => undefined, nodes: [], secretsHash: 's' };
  return planCluster({ owner, spec, settings, ...poolsFor(spec), defaults }, observed).manifests;
}

const external = { type: 'NodePort', authentication: 'None' };

test("the broker takes the container's own process, with its id, zone and settings", () => {
  const awkward = `a b'"$(HOME)$$\`;`;
  const started = startedBroker(manifestsOf({}, { 'ssl.key.location': awkward }), {
    pod: 'events-12',
    zones: { n1: 'west a', n2: 'east' },
  });
  expect(started).toMatchObject({ isSameProcess: true, stderr: '' });
  expect(started.args.slice(0, 3)).toEqual(['broker', '--config', '/etc/tidemark/config/broker.properties']);
  expect(started.settings).toEqual({
    'ssl.key.location': awkward,
    'node.id': '12',
    'broker.rack': 'west a',
    listeners: 'CLIENT://0.0.0.0:9092,PEER://0.0.0.0:9091,ADMIN://0.0.0.0:9644',
    'advertised.listeners': 'CLIENT://events-12.events-brokers.shop.svc.cluster.local:9092,PEER://10.1.0.1:9091',
    'listener.security.protocol.map': 'CLIENT:PLAINTEXT,PEER:PLAINTEXT,ADMIN:PLAINTEXT',
  });
});

test('IPv6 addresses are bracketed, and a node with no zone gives no rack', () => {
  const addresses = { 'node.n1': 'fd00::1', 'port.events-0': '30001' };
  const { settings } = startedBroker(manifestsOf({ external }), { ip: 'fd00::7', addresses });
  expect(settings.listeners).toBe('CLIENT://[::]:9092,EXTERNAL://[::]:9094,PEER://[::]:9091,ADMIN://[::]:9644');
  expect(settings['advertised.listeners']).toMatch(/,EXTERNAL:\/\/\[fd00::1\]:30001,PEER:\/\/\[fd00::7\]:9091$/);
  expect(settings).not.toHaveProperty(['broker.rack']);
});

test("a broker's own host comes before its node's", () => {
  const addresses = { 'node.n1': '192.0.2.1', 'host.events-0': 'b0.example', 'port.events-0': '30001' };
  const { settings } = startedBroker(manifestsOf({ external }), { addresses });
  expect(settings['advertised.listeners']).toContain('EXTERNAL://b0.example:30001');
});
