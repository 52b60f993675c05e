import type { AddressInfo } from 'node:net';
import { presharedKeysOf } from '../../admin-api/token-tls.ts';
import type { AdminPort, AdminPortContext } from '../admin/port-part.ts';
import { createAdminServer } from '../admin/server.ts';
import { acceptTlsToo } from '../net/http-with-tls.ts';

/** Serves probes, metrics and `/v1`, by HTTP and HTTPS on one port. */
export async function openAdminPort(broker: AdminPortContext, tokens: readonly string[]): Promise<AdminPort> {
  const { host, config, security } = broker;
  const app = createAdminServer({ broker, tokens, logger: host.logger });
  const tls = security.tlsOf('ADMIN') ?? security.handshakesOf('ADMIN');
  const handshakes = acceptTlsToo(app.server, { ...tls, presharedKeyFor: presharedKeysOf(tokens) });
  await app.listen({ ...config.listeners.ADMIN });
  return {
    port: (app.server.address() as AddressInfo).port,
    async close(): Promise<void> {
      handshakes.close();
      await app.close();
    },
  };
}
