import { join } from 'node:path';
import { expect, test } from 'vitest';
import { clusterSchema } from '../../crds/cluster.ts';
import { planCluster } from '../../operator/cluster/plan.ts';
import { poolsFor } from '../unit/operator/desired.ts';
import { startedBroker } from '../unit/operator/started-broker.ts';
import { buildRelease, COMMIT_OF_0_1_0 } from './earlier-release.ts';

test("release 0.1.0 takes all that today's Pod starts it with, and gives each listener the same security", async () => {
  const dist = join(buildRelease(COMMIT_OF_0_1_0), 'dist/broker');
  const { givenSettings } = await import(join(dist, 'process/given-settings.js'));
  const { parseBrokerConfig } = await import(join(dist, 'metadata/broker-config.js'));
  const expose = { type: 'Gateway', gateway: { name: 'edge' }, host: 'b{id}.example.com' };
  const spec = clusterSchema.shape.spec.parse({
    ...{ brokers: 3, storage: { size: '1Gi' }, tls: {}, authentication: 'Scram' },
    listeners: [{ name: 'public', port: 9095, tls: { secretName: 'mine' }, authentication: 'Certificate', expose }],
  });
  const owner = { namespace: 'shop', name: 'events', uid: 'uid' };
  const defaults = { image: 'tidemark:0.1.0', imagePullSecrets: [], clusterDomain: 'cluster.local' };
  const { manifests, exposure } = planCluster(
    { owner, spec, settings: {}, ...poolsFor(spec), defaults },
    { find: () => undefined, nodes: [], secretsHash: 's', keyringItems: [] },
  );
  const { flags, variables, listeners } = startedBroker(manifests, exposure);
  const parsed = parseBrokerConfig(givenSettings({ env: variables, flags }));
  expect(parsed).toMatchObject({ ok: true });
  expect(Object.fromEntries(parsed.value.security)).toEqual(listeners);
  expect(listeners).toHaveProperty('PUBLIC');
});
