import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { V1Secret } from '@kubernetes/client-node';
import { afterAll } from 'vitest';
import { filesOf } from '../../../kube/secret.ts';
import type { TopicAddress } from './kcat.ts';
import type { Namespace } from './namespace.ts';

const EVERYTHING = ['Topic', 'Group'].map((resourceType) => ({ resourceType, resourceName: '*', operations: ['All'] }));

/**
 * Gives the function that makes a User of the Cluster `events` with all rights to topics and groups, lays out its
 * Secret as a kubelet would, and tells kcat where that is.
 */
export function useUsers(namespace: Namespace) {
  const folders: string[] = [];
  afterAll(() => {
    for (const folder of folders) rmSync(folder, { recursive: true });
  });
  return async (name: string, listener: string): Promise<Omit<TopicAddress, 'topic'>> => {
    const mountPath = mkdtempSync(join(tmpdir(), 'tidemark-user-'));
    folders.push(mountPath);
    const spec = { cluster: 'events', listener, acls: EVERYTHING, mountPath };
    await namespace.apply({ apiVersion: 'tidemark.dev/v1', kind: 'User', metadata: { name }, spec });
    await namespace.condition(`tmu/${name}`, 'InSync');
    const files = filesOf(await namespace.get<V1Secret>(`secret/${name}`));
    for (const [file, text] of Object.entries(files)) writeFileSync(join(mountPath, file), text);
    return { bootstrap: files.bootstrap, flags: ['-F', join(mountPath, 'librdkafka.properties')] };
  };
}
