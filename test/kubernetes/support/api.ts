// Reads objects through the bed's `kubectl proxy`. Kinds are named as kubectl names them.
import type { V1APIResource } from '@kubernetes/client-node';
import type { Stored } from '../../../kube/objects.ts';
import { run } from './bed.ts';

const PROXY = 'http://127.0.0.1:8001';

export interface Selectors {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

let resources: V1APIResource[] = [];

async function resourceNamed(word: string): Promise<V1APIResource> {
  const find = () =>
    resources.find(({ name, singularName, shortNames = [] }) => [name, singularName, ...shortNames].includes(word));
  if (find() === undefined)
    resources = JSON.parse((await run('kubectl', ['api-resources', '-o', 'json'])).stdout).resources;
  const resource = find();
  if (resource === undefined) throw new Error(`the API server has no resource ${word}`);
  return resource;
}

async function read(namespace: string, { group, version, namespaced, name }: V1APIResource, rest: string) {
  const path = `${group ? `/apis/${group}` : '/api'}/${version}${namespaced ? `/namespaces/${namespace}` : ''}/${name}`;
  const response = await fetch(PROXY + path + rest);
  if (!response.ok) throw new Error(`${path}${rest}: ${response.status} ${await response.text()}`);
  return response.json();
}

/** Such as `tmc/events`. */
export async function readObject<Body>(namespace: string, object: string): Promise<Stored<Body>> {
  const [kind, name] = object.split('/');
  return read(namespace, await resourceNamed(kind), `/${name}`);
}

export async function readObjects<Body>(
  namespace: string,
  kind: string,
  selectors: Selectors = {},
): Promise<Stored<Body>[]> {
  const resource = await resourceNamed(kind);
  const { items } = await read(namespace, resource, `?${new URLSearchParams({ ...selectors })}`);
  // The items of a list do not say their kind.
  return items.map((item: object) => ({ kind: resource.kind, ...item }));
}
