// Fetched into .cache on first use, which must be before a bed starts, since that has no network.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildStep, cachedFolder } from '../../support/cached-folder.ts';
import { goModuleFolder } from '../../support/go-module.ts';

/** Traefik waits for all of them. */
const KINDS = [
  'gatewayclasses',
  'gateways',
  'tlsroutes',
  'httproutes',
  'grpcroutes',
  'referencegrants',
  'backendtlspolicies',
];

export function gatewayDefinitions(): string[] {
  const folder = goModuleFolder('sigs.k8s.io/gateway-api@v1.5.1', 'config/crd/standard');
  return KINDS.map((plural) => join(folder, `gateway.networking.k8s.io_${plural}.yaml`));
}

export function traefikProgram(): string {
  const home = cachedFolder('traefik-3.7', (folder) => {
    const [root, prefix] = [join(folder, 'mamba'), join(folder, 'conda')];
    buildStep(folder, 'micromamba', 'create', '-y', '-q', '-r', root, '-p', prefix, '-c', 'conda-forge', 'traefik=3.7');
    rmSync(root, { recursive: true });
  });
  return join(home, 'conda/bin/traefik');
}
