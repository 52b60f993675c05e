// `Reconciling` and `Stalled`, by which kstatus, and so Flux, tell a change that is under way from one that has failed.
import type { Condition } from '../../crds/kind.ts';

/** Waiting does not mend these. The reasons that come and go with the brokers are not among them. */
const NEEDS_A_PERSON = [
  ...['InvalidSpec', 'UnsupportedChange', 'Refused', 'Rejected', 'SettingKept', 'Conflict', 'NameTaken'],
  ...['NoAuthentication', 'SecretTaken', 'SecretReplaced', 'RollBlocked', 'ResizeRejected'],
  ...['UnusableSecret', 'RotationUnsupported'],
];
/** What is missing may be part of the same commit, and about to be applied or issued. */
const MAY_ARRIVE = ['ClusterNotFound', 'UnusableCertificate'];
const ARRIVAL_MS = 60_000;

/** Which of the two is true, beside this `Ready` condition. The other is left out. */
export function standardTypeOf(ready: Condition, now: Date): 'Reconciling' | 'Stalled' | undefined {
  if (ready.status === 'True' || ready.reason === 'Paused') return undefined;
  const isOverdue = now.getTime() - Date.parse(ready.lastTransitionTime) >= ARRIVAL_MS;
  const isStalled = NEEDS_A_PERSON.includes(ready.reason) || (MAY_ARRIVE.includes(ready.reason) && isOverdue);
  return isStalled ? 'Stalled' : 'Reconciling';
}
