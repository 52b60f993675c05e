import { z } from 'zod';
import { textMapSchema } from './kind.ts';
import {
  containerSchema,
  containerSecuritySchema,
  kubernetesObject,
  listBy,
  mountsSchema,
  podSecuritySchema,
  variablesSchema,
  volumeSchema,
} from './pod-parts.ts';

const tolerationSchema = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(['Equal', 'Exists']).optional(),
  value: z.string().optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute', '']).optional(),
  tolerationSeconds: z.int().optional(),
});

export const podSchema = z
  .strictObject({
    labels: textMapSchema.optional().describe("Added to the operator's own, which they cannot replace."),
    annotations: textMapSchema.optional().describe("Added to the operator's own. Change one to restart the brokers."),
    nodeSelector: textMapSchema.optional().describe('As in a Pod.'),
    tolerations: z.array(tolerationSchema).optional().describe('As in a Pod.'),
    affinity: kubernetesObject
      .optional()
      .describe('As in a Pod. A `podAntiAffinity` replaces the preference for different nodes.'),
    topologySpreadConstraints: z
      .array(kubernetesObject)
      .optional()
      .describe('As in a Pod. They replace the preference for different zones.'),
    priorityClassName: z.string().min(1).optional().describe('As in a Pod.'),
    imagePullSecrets: z
      .array(z.strictObject({ name: z.string().min(1) }))
      .optional()
      .describe("As in a Pod. Unset, the chart's."),
    env: variablesSchema.optional().describe("As in a container. Added to the broker's variables."),
    volumes: listBy('name', volumeSchema).optional().describe("As in a Pod. Added to the operator's own."),
    volumeMounts: mountsSchema.optional().describe("As in a container. Added to the broker's mounts."),
    sidecars: listBy('name', containerSchema)
      .optional()
      .describe("As a Pod's `containers`. They run beside the broker."),
    initContainers: listBy('name', containerSchema)
      .optional()
      .describe('As in a Pod. One with `restartPolicy: Always` starts before the broker, and stops after it.'),
    securityContext: podSecuritySchema.optional().describe("As in a Pod. Each field replaces the operator's choice."),
    containerSecurityContext: containerSecuritySchema
      .optional()
      .describe("The `securityContext` of the broker's container. Each field replaces the operator's choice."),
    serviceAccountAnnotations: textMapSchema
      .optional()
      .describe("For the brokers' ServiceAccount, such as a cloud's role. All pools share it."),
  })
  .describe("The brokers' Pods. A change restarts them, one at a time.");

export type PodOptions = z.output<typeof podSchema>;

const MERGED_MAPS: readonly (keyof PodOptions)[] = [
  'labels',
  'annotations',
  'nodeSelector',
  'securityContext',
  'containerSecurityContext',
];
const MERGED_LISTS: Partial<Record<keyof PodOptions, string>> = {
  env: 'name',
  volumes: 'name',
  volumeMounts: 'mountPath',
  sidecars: 'name',
  initContainers: 'name',
};

/** A pool's options over the Cluster's. Maps merge by key and lists of named things by name. The rest is replaced. */
export function mergePodOptions(cluster: PodOptions = {}, pool: PodOptions = {}): PodOptions {
  const both = Object.keys(pool).filter((field) => field in cluster) as (keyof PodOptions)[];
  const merged = both.flatMap((field) => {
    if (MERGED_MAPS.includes(field)) return [[field, { ...(cluster[field] as object), ...(pool[field] as object) }]];
    const key = MERGED_LISTS[field];
    if (key === undefined) return [];
    const items = [cluster[field], pool[field]].flat() as Record<string, unknown>[];
    return [[field, [...new Map(items.map((item) => [item[key], item])).values()]]];
  });
  return { ...cluster, ...pool, ...Object.fromEntries(merged) };
}
