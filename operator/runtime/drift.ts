import { createHash } from 'node:crypto';
import { GROUP } from '../../crds/kind.ts';
import type { KubeObject } from '../../kube/objects.ts';

const APPLIED_HASH = `${GROUP}/applied-hash`;

export function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** Marks an object with its own hash, which shows when a field that was applied before is no longer wanted. */
export function stamped<Body extends KubeObject>(object: Body): Body {
  const annotations = { ...object.metadata?.annotations, [APPLIED_HASH]: hashOf(object) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/**
 * Whether `observed` has all that `desired` says. Fields that the API server or others added do not count,
 * nor do empty values that it dropped.
 */
export function satisfies(observed: unknown, desired: unknown): boolean {
  if (desired === undefined) return true;
  if (Array.isArray(desired)) {
    const items = observed ?? [];
    if (!Array.isArray(items) || items.length !== desired.length) return false;
    return desired.every((item, index) => satisfies(items[index], item));
  }
  if (typeof desired !== 'object' || desired === null)
    return observed === desired || (observed === undefined && !desired);
  const fields = (observed ?? {}) as Record<string, unknown>;
  return Object.entries(desired).every(([key, value]) => satisfies(fields[key], value));
}
