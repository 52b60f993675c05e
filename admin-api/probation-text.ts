// The words for a probation, which the command and the Cluster's status share.
import type { ProbationInfo } from './contract.ts';

const REASONS: Readonly<Record<string, string>> = {
  slow_loop: 'a slow event loop',
  slow_disk: 'a slow disk',
  slow_link: 'a slow or lossy link',
  flapping: 'coming and going',
  disk_full: 'a full disk',
};

/** Follows "the broker is". A reason of a later release is given by its name. */
export function onProbationFor({ reason }: ProbationInfo): string {
  return `on probation for ${Object.hasOwn(REASONS, reason) ? REASONS[reason] : reason}`;
}

/** A time of day rather than an age, so that the text stays the same while the probation does. */
export function beganAt({ sinceMs }: ProbationInfo): string {
  return `${new Date(sinceMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

export function termsOfReturn({ reason, holdMs }: ProbationInfo): string {
  const seconds = Math.ceil(holdMs / 1000);
  const hold = seconds < 120 ? `${seconds}s` : `${Math.round(seconds / 60)}m`;
  return `It returns by itself once ${reason === 'disk_full' ? 'its volume has had room' : 'it has been healthy'} for ${hold}.`;
}
