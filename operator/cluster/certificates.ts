import type { V1Secret } from '@kubernetes/client-node';
import { speaksTls } from '../../crds/listeners.ts';
import type { KubeApi } from '../../kube/api.ts';
import { names } from '../../kube/names.ts';
import { type Files, filesOf, writeSecret } from '../../kube/secret.ts';
import { authorityFiles, authorityIn, renewAuthority, trustOf } from '../certificates/authority.ts';
import { brokerFiles } from '../certificates/leaves.ts';
import { type Keeper, keptBy } from '../ownership/kept.ts';
import type { Exposure } from './listeners/exposure.ts';
import { ownedMetadata } from './manifests.ts';
import type { DesiredCluster } from './plan.ts';
import { readOwnSecret } from './secrets/ensure.ts';

/** Makes or renews the cluster's authority and its brokers' certificate. Resolves with the text of `ca.crt`. */
export async function ensureCertificates(
  api: KubeApi,
  desired: DesiredCluster,
  exposure: Exposure,
  keeper: Keeper,
): Promise<string> {
  const { owner } = desired;
  const ofAuthority = keptBy(keeper, ownedMetadata(owner, names.authority(owner.name)));
  const ofLeaf = ownedMetadata(owner, names.certificate(owner.name));
  const [stored, leaf] = await Promise.all([readOwnSecret(api, owner, ofAuthority), readOwnSecret(api, owner, ofLeaf)]);
  const authority = await renewAuthority(owner.name, authorityIn(filesOf(stored)));
  await writeSecret(api, ofAuthority, stored, authorityFiles(authority));
  const files = await brokerFiles(authority, certifiedHosts(desired, exposure), filesOf(leaf));
  await writeSecret(api, ofLeaf, leaf, files);
  return trustOf(authority);
}

/** The wildcards cover every Pod, so that growing changes nothing for clients inside Kubernetes. */
export function certifiedHosts({ owner, spec, defaults }: DesiredCluster, exposure: Exposure): string[] {
  const [bootstrap, pods] = [names.bootstrapService(owner.name), `*.${names.headlessService(owner.name)}`];
  const suffixes = [`${owner.namespace}.svc.${defaults.clusterDomain}`, `${owner.namespace}.svc`, owner.namespace];
  const inside = suffixes.flatMap((suffix) => [`${bootstrap}.${suffix}`, `${pods}.${suffix}`]);
  const outside = exposure.listeners.flatMap(({ listener, hosts }) => (speaksTls(listener) ? hosts : []));
  return [...new Set([...inside, bootstrap, ...outside, ...(spec.tls?.extraHosts ?? [])])];
}

/** None if there is no such Secret. */
export async function readFiles(api: KubeApi, namespace: string, name: string): Promise<Files> {
  return filesOf(await api.get<V1Secret>('Secret', { namespace, name }));
}
