// A StatefulSet's claim template cannot change, and a webhook may have changed it as it was made. So the stored one is
// applied as it is, and a mark says what it was asked to be. Without that, the StatefulSet would be made again for ever.
import type { V1PersistentVolumeClaim, V1StatefulSet } from '@kubernetes/client-node';
import { GROUP } from '../../../crds/kind.ts';
import { DATA_VOLUME } from '../../../kube/broker-map.ts';
import { sameQuantity } from '../../runtime/quantity.ts';
import type { RunningPool } from './shapes.ts';

/** On the Pod template: the size, and after a space any class. Release 0.1.0 did not set it. */
export const STORAGE_MARK = `${GROUP}/storage`;

type Storage = RunningPool['storage'];

export interface ClaimTemplates {
  readonly templates: V1PersistentVolumeClaim[];
  readonly mark: string | undefined;
}

export function newClaimTemplates({ size, className }: Storage): ClaimTemplates {
  const spec = {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: size } },
    storageClassName: className,
    volumeMode: 'Filesystem',
  };
  const mark = className === undefined ? size : `${size} ${className}`;
  return { templates: [{ metadata: { name: DATA_VOLUME }, spec }], mark };
}

export function storedClaimTemplates(stored: V1StatefulSet | undefined): ClaimTemplates | undefined {
  const templates = stored?.spec?.volumeClaimTemplates;
  return templates && { templates, mark: stored?.spec?.template.metadata?.annotations?.[STORAGE_MARK] };
}

/** Whether its size and its class each are as `storage` says, or were asked to be. */
export function areFor({ templates, mark }: ClaimTemplates, storage: Storage): boolean {
  const spec = templates[0]?.spec;
  const forms = [[spec?.resources?.requests?.storage, spec?.storageClassName], ...(mark ? [mark.split(' ')] : [])];
  const hasSize = forms.some(([size]) => sameQuantity(size ?? 0, storage.size));
  return hasSize && forms.some(([, className]) => className === storage.className);
}
