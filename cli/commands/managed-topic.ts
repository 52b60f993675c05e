import type { Session } from '../connect/session.ts';
import { remark } from '../terminal/output.ts';

/** Says what the operator will do about a change, and which `verb` of kubectl to use instead. */
export async function warnIfManaged(session: Session, topic: string, effect: string, verb: string): Promise<void> {
  const { place, target } = session;
  // A user who may not list Topics only goes without the warning.
  const resource = (await target.kubernetes?.topicResources().catch(() => undefined))?.get(topic);
  if (place.kind !== 'kubernetes' || resource === undefined) return;
  remark(`The Topic resource ${resource} manages this topic, and the operator ${effect}:`);
  remark(`  ${place.kubectl} ${verb} tmt/${resource}`);
}
