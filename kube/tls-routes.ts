import { hasStatus, type KubeApi } from './api.ts';
import type { Stored } from './objects.ts';

/** The Gateway API serves the first from release 1.5 on, and the second in the experimental channel before that. */
const ROUTE_KINDS = ['TLSRoute', 'TLSRoute.v1alpha2'] as const;

export interface FoundRoutes {
  /** The version that this Kubernetes serves. */
  readonly kind: (typeof ROUTE_KINDS)[number];
  readonly routes: readonly Stored[];
}

/** Undefined if this Kubernetes has no TLSRoutes. */
export async function listRoutes(api: KubeApi, namespace: string, selector: string): Promise<FoundRoutes | undefined> {
  for (const kind of ROUTE_KINDS) {
    try {
      return { kind, routes: (await api.list(kind, namespace, selector)).items };
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return undefined;
}
