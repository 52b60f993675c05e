import type { Logger } from '../../broker/host/logger.ts';
import type { KubeApi } from '../../kube/api.ts';
import { type Kind, keyOf, RESOURCES, type Stored } from '../../kube/objects.ts';

const MAX_MESSAGE_CHARS = 1024;

export interface Notice {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

/** Shows in `kubectl describe`. Never rejects: no work waits for an Event. */
export async function recordEvent(
  { api, log }: { readonly api: KubeApi; readonly log: Logger },
  kind: Kind,
  { metadata: { name, namespace, uid } }: Stored,
  notice: Notice,
): Promise<void> {
  const key = keyOf({ namespace, name });
  log.info({ kind, key, reason: notice.reason }, notice.message);
  const now = new Date().toISOString();
  const event = {
    metadata: { generateName: `${name}-` },
    involvedObject: { apiVersion: RESOURCES[kind].apiVersion, kind, name, namespace, uid },
    source: { component: 'tidemark-operator' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
    ...notice,
    message: notice.message.slice(0, MAX_MESSAGE_CHARS),
  };
  await api.create('Event', namespace, event).catch((error) => {
    log.warn({ kind, key, error: String(error) }, 'could not record an Event');
  });
}

export function changeNotice(message: string): Notice {
  return { type: 'Normal', reason: 'SettingChanged', message };
}
