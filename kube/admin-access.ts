// What the operator and the command read from Kubernetes to reach a cluster's admin ports.
import type { V1ConfigMap, V1Pod, V1Secret } from '@kubernetes/client-node';
import type { KubeApi } from './api.ts';
import { names, SECRETS } from './names.ts';
import type { ObjectName } from './objects.ts';

/** Holds the certificate that the operator issued to the brokers. */
export const TLS_VOLUME = 'tls';

export async function readAdminToken(api: KubeApi, cluster: ObjectName): Promise<string | undefined> {
  const name = { namespace: cluster.namespace, name: SECRETS.admin.name(cluster.name) };
  const encoded = (await api.get<V1Secret>('Secret', name))?.data?.[SECRETS.admin.key];
  return encoded && Buffer.from(encoded, 'base64').toString().trim();
}

/** The certificates by which to check the brokers' admin ports. */
export async function readTrust(api: KubeApi, { namespace, name }: ObjectName): Promise<string | undefined> {
  return (await api.get<V1ConfigMap>('ConfigMap', { namespace, name: names.trust(name) }))?.data?.['ca.crt'];
}

/** During a roll, it is the Pod and not the Cluster that tells what its admin port speaks. */
export function servesTls({ spec }: V1Pod): boolean {
  return spec?.volumes?.some(({ name }) => name === TLS_VOLUME) ?? false;
}
