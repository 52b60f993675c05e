// What the operator and the command read from Kubernetes to reach a cluster's admin ports.
import type { V1ConfigMap, V1Pod, V1Secret } from '@kubernetes/client-node';
import { hasStatus, type KubeApi } from './api.ts';
import { names, SECRETS, TLS_VOLUME } from './names.ts';
import type { ObjectName } from './objects.ts';
import { filesOf } from './secret.ts';

/**
 * The keyring has the token that every broker accepts, also during a rotation. The token's own Secret serves those who
 * may not read that, and a cluster under the operator of release 0.1.0.
 */
export async function readAdminToken(api: KubeApi, { namespace, name }: ObjectName): Promise<string | undefined> {
  const tokenIn = async (secret: string): Promise<string | undefined> =>
    filesOf(await api.get<V1Secret>('Secret', { namespace, name: secret }))[SECRETS.admin.key]?.trim();
  const inUse = await tokenIn(names.keyring(name)).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
  });
  return inUse ?? tokenIn(SECRETS.admin.name(name));
}

/** The certificates by which to check the brokers' admin ports. */
export async function readTrust(api: KubeApi, { namespace, name }: ObjectName): Promise<string | undefined> {
  return (await api.get<V1ConfigMap>('ConfigMap', { namespace, name: names.trust(name) }))?.data?.['ca.crt'];
}

/** During a roll, it is the Pod and not the Cluster that tells what its admin port speaks. */
export function servesTls({ spec }: V1Pod): boolean {
  return spec?.volumes?.some(({ name }) => name === TLS_VOLUME) ?? false;
}
