// A real Gateway for the bed: Traefik, with the Gateway API's own definitions. It runs beside the tests, outside
// Kubernetes' Pod network, and every name under gateway.test resolves to it.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { run, until } from './bed.ts';
import { gatewayDefinitions, traefikProgram } from './gateway-tools.ts';
import { Namespace } from './namespace.ts';

const ADDRESS = '10.200.0.1';
export const GATEWAY_PORT = 8443;
const API_VERSION = 'gateway.networking.k8s.io/v1';
const GATEWAY = { name: 'edge', namespace: 'default' };

/** An entry of `spec.listeners`. Its brokers are `<name>-<id>.gateway.test`, and it has TLS and passwords. */
export function gatewayListener(name = 'public', port = 9095) {
  const expose = { type: 'Gateway', gateway: GATEWAY, host: `${name}-{id}.gateway.test`, port: GATEWAY_PORT };
  return { name, port, tls: {}, authentication: 'Scram', expose };
}

/** Gives the function that starts it. After the file's tests it goes, and the Gateway API with it. */
export function useGateway(): () => Promise<void> {
  let proxy: ChildProcess | undefined;
  const definitions = () => gatewayDefinitions().flatMap((file) => ['-f', file]);
  afterAll(async () => {
    if (proxy?.kill('SIGKILL')) await once(proxy, 'exit');
    await run('kubectl', ['delete', '--ignore-not-found', ...definitions()]);
  });
  return async () => {
    await run('kubectl', ['apply', '--server-side', ...definitions()]);
    const home = new Namespace(GATEWAY.namespace);
    // The API server serves a new kind only after a moment.
    for (const object of gatewayObjects()) await until(() => home.apply(object));
    const log = openSync(join(String(process.env.TESTBED_INSIDE), 'log/traefik.log'), 'a');
    const flags = [
      '--providers.kubernetesgateway=true',
      `--entrypoints.kafka.address=${ADDRESS}:${GATEWAY_PORT}`,
      '--global.checknewversion=false',
      '--global.sendanonymoususage=false',
      '--log.level=INFO',
    ];
    const env = { KUBECONFIG: process.env.KUBECONFIG, GOMAXPROCS: '1' };
    proxy = spawn(traefikProgram(), flags, { env, stdio: ['ignore', log, log] });
    await home.condition(`gateway/${GATEWAY.name}`, 'Programmed', 'Programmed');
  };
}

function gatewayObjects(): object[] {
  const listener = {
    ...{ name: 'kafka', protocol: 'TLS', port: GATEWAY_PORT, hostname: '*.gateway.test' },
    tls: { mode: 'Passthrough' },
    allowedRoutes: { namespaces: { from: 'All' } },
  };
  return [
    { kind: 'GatewayClass', metadata: { name: 'traefik' }, spec: { controllerName: 'traefik.io/gateway-controller' } },
    { kind: 'Gateway', metadata: GATEWAY, spec: { gatewayClassName: 'traefik', listeners: [listener] } },
  ].map((object) => ({ apiVersion: API_VERSION, ...object }));
}
