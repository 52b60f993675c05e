import { expect, test } from 'vitest';
import { RESOURCES } from '../../../broker/store/adapters/kubernetes-objects.ts';

test("a Kubernetes Lease says whether its holder takes TLS, whatever the last holder's did", () => {
  let metadata = { name: 'events' };
  for (const tls of [true, undefined] as const) {
    const holder = { brokerId: 1, incarnation: 'a', peerAddress: { host: '10.0.0.1', port: 9091, tls } };
    const written = RESOURCES.lease.encode(
      { holder, renewedAtMs: 0, transitions: 0, offered: false },
      metadata,
      'events',
    );
    const stored = JSON.parse(JSON.stringify(written));
    expect(RESOURCES.lease.decode(stored, 'events').holder).toEqual(holder);
    metadata = stored.metadata;
  }
});
