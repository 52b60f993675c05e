import { isDeepStrictEqual } from 'node:util';
import type { V1ObjectMeta, V1Secret } from '@kubernetes/client-node';
import type { KubeApi } from './api.ts';
import type { Stored } from './objects.ts';

/** A Secret's values as text, by key. */
export type Files = Readonly<Record<string, string>>;

export function filesOf(secret: V1Secret | undefined): Files {
  const entries = Object.entries(secret?.data ?? {});
  return Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

/** Writes nothing if `present` has just these files. Fails with 409 if the Secret is no longer as it was read. */
export async function writeSecret(
  api: KubeApi,
  metadata: V1ObjectMeta,
  present: Stored<V1Secret> | undefined,
  files: Files,
): Promise<Stored<V1Secret>> {
  if (present !== undefined && isDeepStrictEqual(filesOf(present), files)) return present;
  const entries = Object.entries(files).map(([key, text]) => [key, Buffer.from(text).toString('base64')]);
  const data = Object.fromEntries(entries);
  if (present === undefined) return api.create<V1Secret>('Secret', String(metadata.namespace), { metadata, data });
  return api.replace<V1Secret>('Secret', { ...present, data });
}
