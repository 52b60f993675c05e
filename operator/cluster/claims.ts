import type { V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { isRejection, type KubeApi } from '../../kube/api.ts';
import type { Stored } from '../../kube/objects.ts';
import { isLess } from '../runtime/quantity.ts';
import { met, notReady, underway, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';

export type Claim = Stored<V1PersistentVolumeClaim>;

/** `size` is a floor: a claim that is larger stays as it is. Kubernetes lets only a bound claim grow. */
export async function growClaims(api: KubeApi, claims: readonly Claim[], size: string): Promise<Verdict> {
  const bound = claims.filter(({ metadata, status }) => status?.phase === 'Bound' && !metadata.deletionTimestamp);
  let refusal: Verdict | undefined;
  for (const claim of bound.filter(({ spec }) => isLess(spec?.resources?.requests?.storage ?? 0, size))) {
    try {
      await api.patch('PersistentVolumeClaim', claim, { spec: { resources: { requests: { storage: size } } } });
    } catch (error) {
      if (!isRejection(error)) throw error;
      refusal ??= notReady(
        'ResizeRejected',
        `The claim ${claim.metadata.name} cannot grow to ${size}: ${error.message}`,
      );
    }
  }
  return refusal ?? capacityVerdict(bound, size);
}

function capacityVerdict(claims: readonly Claim[], size: string): Verdict {
  const small = claims.filter(({ status }) => isLess(status?.capacity?.storage ?? 0, size));
  if (small.length === 0) return met('Sized', `No volume is smaller than ${size}.`);
  const named = small.map(({ metadata, status }) => {
    const state = status?.conditions?.map(({ type }) => `, ${type}`).join('') ?? '';
    return `${metadata.name} (${status?.capacity?.storage}${state})`;
  });
  return underway('Resizing', `Waiting for ${listed(named.sort())} to reach ${size}.`);
}

/** Passes over a claim that any Pod names, a broker's or not. Resolves with the names of those that it deleted. */
export async function deleteUnusedClaims(api: KubeApi, namespace: string, claims: readonly Claim[]): Promise<string[]> {
  if (claims.length === 0) return [];
  const { items: pods } = await api.list<V1Pod>('Pod', namespace);
  const volumes = pods.flatMap(({ spec }) => spec?.volumes ?? []);
  const used = new Set(volumes.map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName));
  const unused = claims.filter(({ metadata }) => !used.has(metadata.name));
  for (const claim of unused) await api.deleteUnchanged('PersistentVolumeClaim', claim);
  return unused.map(({ metadata }) => metadata.name);
}
