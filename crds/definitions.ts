import { stringify } from 'yaml';
import { z } from 'zod';
import { CLUSTER_KIND } from './cluster.ts';
import { CLUSTER_STATE_KIND } from './cluster-state.ts';
import { GROUP, type KindDefinition, VERSION } from './kind.ts';
import { TOPIC_KIND } from './topic.ts';
import { USER_KIND } from './user.ts';

export const KINDS: readonly KindDefinition[] = [CLUSTER_KIND, TOPIC_KIND, USER_KIND, CLUSTER_STATE_KIND];

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The kind's body in the subset of OpenAPI that Kubernetes calls a structural schema. */
export function structuralSchema(kind: KindDefinition): JsonSchema {
  const schema = z.toJSONSchema(kind.body, { target: 'openapi-3.0', io: 'input' });
  makeStructural(schema);
  return schema;
}

function makeStructural(schema: JsonSchema): void {
  // Unknown fields are the API server's to refuse or prune, and it allows no choice of types but its own extensions.
  if (schema.additionalProperties === false) delete schema.additionalProperties;
  delete schema.anyOf;
  delete schema.propertyNames;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  for (const child of [...Object.values(schema.properties ?? {}), schema.items, schema.additionalProperties]) {
    if (typeof child === 'object' && !Array.isArray(child)) makeStructural(child);
  }
}

export function definitionYaml(kind: KindDefinition): string {
  const body = structuralSchema(kind);
  const version = {
    name: VERSION,
    served: true,
    storage: true,
    subresources: 'status' in kind.body.shape ? { status: {}, scale: kind.scale } : undefined,
    additionalPrinterColumns: kind.columns,
    schema: {
      openAPIV3Schema: {
        description: kind.description,
        ...body,
        'x-kubernetes-validations': kind.rules.length > 0 ? kind.rules : undefined,
      },
    },
  };
  const { plural, shortNames, categories } = kind;
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: kind.kind, singular: kind.kind.toLowerCase(), plural, shortNames, categories },
      versions: [version],
    },
  };
  const text = stringify(definition, { lineWidth: 0, aliasDuplicateObjects: false, version: '1.1' });
  return [
    // The values of an earlier release, which `helm upgrade --reuse-values` takes, have no such key.
    '{{- if dig "enabled" true (.Values.crds | default dict) }}',
    '# Generated from crds/ by `npx vitest run test/unit/crds --update`.',
    `${withChartMetadata(text, '"tidemark.definitionMetadata" .')}{{- end }}\n`,
  ].join('\n');
}

/** Has a template of the chart write the labels and annotations of the object in `text`. */
export function withChartMetadata(text: string, template: string): string {
  return text.replace(/^spec:$/m, `  {{- include ${template} | nindent 2 }}\nspec:`);
}
