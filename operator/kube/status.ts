import { isDeepStrictEqual } from 'node:util';
import type { Condition } from '../../crds/kind.ts';
import type { KubeApi } from './api.ts';
import type { Kind, KubeObject, Stored } from './objects.ts';

/** A condition, before it is dated. */
export interface Verdict {
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

/** What a reconciliation found: the conditions by type, and the other fields of the status. */
export interface Report<Fields = object> {
  readonly conditions: Readonly<Record<string, Verdict>>;
  readonly fields?: Fields;
}

type Reported = Stored<KubeObject & { status?: { conditions?: Condition[] } }>;

export function notReady(reason: string, message: string): Verdict {
  return { holds: false, reason, message };
}

/** The status that says `report`, or undefined if the object's already does. */
export function changedStatus(object: Reported, report: Report, now: Date): object | undefined {
  const observedGeneration = object.metadata.generation;
  const conditions = Object.entries(report.conditions).map(([type, { holds, reason, message }]): Condition => {
    const status = holds ? 'True' : 'False';
    const previous = object.status?.conditions?.find((old) => old.type === type && old.status === status);
    const lastTransitionTime = previous?.lastTransitionTime ?? now.toISOString().replace(/\.\d+Z$/, 'Z');
    return { type, status, reason, message, observedGeneration, lastTransitionTime };
  });
  // Through JSON, so that an undefined field equals an absent one.
  const status = JSON.parse(JSON.stringify({ ...report.fields, observedGeneration, conditions }));
  return isDeepStrictEqual(status, object.status) ? undefined : status;
}

export async function writeStatus(api: KubeApi, kind: Kind, object: Reported, report: Report): Promise<void> {
  const status = changedStatus(object, report, new Date());
  if (status !== undefined) await api.applyStatus(kind, object, status);
}
