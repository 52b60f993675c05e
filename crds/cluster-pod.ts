import { z } from 'zod';
import { ANY_JSON, textMapSchema } from './kind.ts';

/** Judged by the API server when it is given the StatefulSet. A definition would prune below `additionalProperties`. */
const kubernetesObject = z.looseObject({}).meta({ ...ANY_JSON, additionalProperties: false });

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
  })
  .describe("The brokers' Pods. A change restarts them, one at a time.");

export type PodOptions = z.output<typeof podSchema>;
