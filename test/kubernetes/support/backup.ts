// A backup of a namespace's objects and their restore, with the effects that Velero has on an API server. The volumes stay
// where they are, as with a restore that binds the claims to their PersistentVolumes again.
import type { V1PersistentVolumeClaim, V1Pod, V1Service } from '@kubernetes/client-node';
import type { KubeObject, Stored } from '../../../kube/objects.ts';
import { run } from './bed.ts';
import type { Namespace } from './namespace.ts';

/** Velero's order: a few kinds first, and the rest by the alphabet. */
const KINDS = [
  ...['PersistentVolumeClaim', 'ServiceAccount', 'Secret', 'ConfigMap', 'Pod', 'Service'],
  ...[
    'Cluster',
    'ClusterState',
    'Lease',
    'PodDisruptionBudget',
    'RoleBinding',
    'Role',
    'StatefulSet',
    'TLSRoute',
    'Topic',
    'User',
  ],
];

function without<Body extends object>(object: Body | undefined, ...keys: string[]): Body {
  return Object.fromEntries(Object.entries(object ?? {}).filter(([key]) => !keys.includes(key))) as Body;
}

const SPEC_RESETS: Record<string, (object: never) => object> = {
  Pod: ({ spec }: V1Pod) => {
    const isOwn = ({ name }: { name: string }): boolean => !name.startsWith('kube-api-access-');
    const containers = spec.containers.map((each) => ({ ...each, volumeMounts: each.volumeMounts.filter(isOwn) }));
    return { ...without(spec, 'nodeName', 'priority'), containers, volumes: spec.volumes.filter(isOwn) };
  },
  Service: ({ spec }: V1Service) => (spec.clusterIP === 'None' ? spec : without(spec, 'clusterIP', 'clusterIPs')),
};

function stripped(object: Stored): KubeObject {
  const { name, namespace, labels, finalizers } = object.metadata;
  const bound = ['pv.kubernetes.io/bind-completed', 'pv.kubernetes.io/bound-by-controller'];
  const metadata = { name, namespace, labels, finalizers, annotations: without(object.metadata.annotations, ...bound) };
  const spec = SPEC_RESETS[object.kind]?.(object as never);
  return { ...without(object, 'status'), metadata, ...(spec && { spec }) };
}

export class Backup {
  readonly #objects: readonly KubeObject[];

  private constructor(objects: readonly KubeObject[]) {
    this.#objects = objects;
  }

  /** It keeps no uid, owner reference, status or record of who set which field. */
  static async of(namespace: Namespace): Promise<Backup> {
    const { items } = JSON.parse(await namespace.kubectl('get', KINDS.join(',').toLowerCase(), '-o', 'json'));
    return new Backup(items.map(stripped));
  }

  /** An object that exists is left as it is. */
  async restore(kinds: readonly string[] = KINDS): Promise<void> {
    const items = kinds.flatMap((kind) => this.#objects.filter((object) => object.kind === kind));
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    const { stderr } = await run('kubectl', ['create', '-f', '-'], { input, mayFail: true });
    const failures = stderr.split('\n').filter((line) => line !== '' && !/AlreadyExists|^Warning/.test(line));
    if (failures.length > 0) throw new Error(failures.join('\n'));
  }

  /** A volume remembers the uid of its deleted claim, and binds to no other until it forgets that. */
  async releaseVolumes(): Promise<void> {
    const claims = this.#objects.filter(({ kind }) => kind === 'PersistentVolumeClaim') as V1PersistentVolumeClaim[];
    const patch = JSON.stringify({ spec: { claimRef: { uid: null, resourceVersion: null } } });
    await run('kubectl', ['patch', 'pv', ...claims.map(({ spec }) => spec.volumeName), '--type=merge', '-p', patch]);
  }
}
