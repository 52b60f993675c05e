import { z } from 'zod';
import { nearestNumberOf, parseQuantity } from '../broker/settings/quantity.ts';
import { clusterNameSchema } from './cluster.ts';
import { LISTENER_NAME } from './cluster-listeners.ts';
import { clusterChangeRule } from './cluster-reference.ts';
import {
  API_VERSION,
  celRules,
  commonStatusFields,
  type KindDefinition,
  pausedSchema,
  READY_COLUMNS,
  secretNameSchema,
  UNSEEN_STATUS,
} from './kind.ts';

/** The most that a certificate's common name may have. */
const MAX_NAME_CHARS = 64;
const NAME_REMEDY = `a User's name has at most ${MAX_NAME_CHARS} characters`;
const RESOURCE_NAME_REMEDY = 'resourceName is required, except that a Cluster has none';

const OPERATIONS = [
  ...['All', 'Read', 'Write', 'Create', 'Delete', 'Alter', 'Describe'],
  ...['DescribeConfigs', 'AlterConfigs', 'IdempotentWrite'],
] as const;

const aclSchema = z
  .strictObject({
    resourceType: z.enum(['Topic', 'Group', 'TransactionalId', 'Cluster']).describe('What the rule is about.'),
    resourceName: z.string().min(1).max(512).optional().describe('Its name, or `*` for all. A `Cluster` has none.'),
    patternType: z.enum(['Literal', 'Prefixed']).default('Literal').describe('How the name is matched.'),
    operations: z
      .array(z.enum(OPERATIONS))
      .min(1)
      .max(OPERATIONS.length)
      .describe(`Some of ${OPERATIONS.map((name) => `\`${name}\``).join(', ')}.`),
    permission: z.enum(['Allow', 'Deny']).default('Allow').describe('A `Deny` wins over any `Allow`.'),
    host: z.string().min(1).max(64).default('*').describe("The client's IP address, or a range such as `10.0.0.0/8`."),
  })
  .refine(
    ({ resourceName, resourceType }) => (resourceName === undefined) === (resourceType === 'Cluster'),
    RESOURCE_NAME_REMEDY,
  )
  .meta(
    celRules({ rule: "has(self.resourceName) == (self.resourceType != 'Cluster')", message: RESOURCE_NAME_REMEDY }),
  );

const BYTE_RATE = /^([1-9][0-9]{0,5}(\.[0-9]+)?|0\.[1-9][0-9]*)[kKMG]i?B?$/;
const BYTE_RATE_REMEDY = 'use a whole number of bytes from 1, without quotes, or a size such as 10Mi';

function bytesOf(rate: number | string): number {
  const bytes = typeof rate === 'string' ? parseQuantity(rate.replace(/B$/, '')) : undefined;
  return Number(bytes === undefined ? rate : nearestNumberOf(bytes));
}

const byteRateSchema = z
  .union([z.int().min(1), z.string().regex(BYTE_RATE, BYTE_RATE_REMEDY)], { error: BYTE_RATE_REMEDY })
  .meta({ 'x-kubernetes-int-or-string': true, minimum: 1, pattern: BYTE_RATE.source })
  .transform(bytesOf)
  .optional();
const rateSchema = z.number().min(0.001).optional();

const userSpecSchema = z
  .strictObject({
    cluster: clusterNameSchema.describe('The Cluster, in the same namespace. Cannot be changed once the user exists.'),
    listener: z
      .string()
      .regex(
        new RegExp(`^(Client|External|${LISTENER_NAME})$`),
        "use Client, External or a name from the Cluster's spec.listeners",
      )
      .default('Client')
      .describe(
        "Where it connects: `Client`, `External` or a name from the Cluster's `listeners`. That listener's `authentication` decides between a password and a certificate.",
      ),
    acls: z.array(aclSchema).max(1000).default([]).describe('All that it may do. With none, it may do nothing.'),
    quotas: z
      .strictObject({
        producerByteRate: byteRateSchema.describe(
          'The bytes a second that it may send to each broker, such as `10Mi`.',
        ),
        consumerByteRate: byteRateSchema.describe('The bytes a second that it may fetch from each broker.'),
        requestPercentage: rateSchema.describe(
          "The percentage of each broker's time that its requests may take. Needs format 2.",
        ),
        controllerMutationRate: rateSchema.describe(
          'The partitions a second that it may create or delete. Needs format 2.',
        ),
      })
      .optional()
      .describe('Beyond these it is throttled.'),
    secretName: secretNameSchema
      .optional()
      .describe("The Secret that the operator writes. Unset, the User's name. Cannot be changed."),
    mountPath: z
      .string()
      .max(255)
      .regex(/^(\/[\w.-]+)+$/, "use an absolute path of letters, digits, '.', '_' and '-'")
      .default('/etc/kafka-user')
      .describe('Where clients mount the Secret. `librdkafka.properties` names its other files by this path.'),
    deletionPolicy: z
      .enum(['Retain', 'Delete'])
      .optional()
      .describe(
        'Whether its Secret stays when it is deleted, for a later User of the same name. Unset, it stays only if the Cluster is deleted too. The login ends either way.',
      ),
    paused: pausedSchema,
  })
  .meta(
    celRules({
      rule: 'has(self.secretName) ? has(oldSelf.secretName) && self.secretName == oldSelf.secretName : !has(oldSelf.secretName)',
      message: 'secretName cannot be changed; create another User',
    }),
  );

const userStatusSchema = z.object({
  ...commonStatusFields,
  username: z.string().optional().describe('Its name to the brokers: its own, or `CN=<name>` with a certificate.'),
  secretName: z.string().optional().describe('The Secret with its credentials.'),
});

export const userSchema = z.object({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('User'),
  metadata: z.object({
    name: z
      .string()
      .max(MAX_NAME_CHARS, NAME_REMEDY)
      .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, "use lower-case letters, digits, '-' and '.', as Kubernetes demands"),
  }),
  spec: userSpecSchema,
});

export type User = z.output<typeof userSchema>;
export type UserSpec = z.output<typeof userSpecSchema>;
export type UserStatus = z.output<typeof userStatusSchema>;

export const USER_KIND: KindDefinition = {
  kind: 'User',
  plural: 'users',
  shortNames: ['tmu'],
  categories: ['tidemark'],
  description: 'A client of a Tidemark cluster, with its credentials, rights and quotas.',
  body: z.object({ spec: userSpecSchema, status: userStatusSchema.optional().meta(UNSEEN_STATUS) }),
  rules: [{ rule: `size(self.metadata.name) <= ${MAX_NAME_CHARS}`, message: NAME_REMEDY }, clusterChangeRule('User')],
  columns: [
    { name: 'Cluster', type: 'string', jsonPath: '.spec.cluster' },
    { name: 'Username', type: 'string', jsonPath: '.status.username' },
    { name: 'Secret', type: 'string', jsonPath: '.status.secretName' },
    ...READY_COLUMNS,
  ],
};
