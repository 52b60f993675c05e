import { z } from 'zod';
import { resourcesSchema, storageSchema } from './cluster-capacity.ts';
import { externalSchema } from './cluster-external.ts';
import { listenerStatusSchema, listenersSchema } from './cluster-listeners.ts';
import { podSchema } from './cluster-pod.ts';
import {
  MAX_BROKERS,
  MAX_POOLS_SHOWN,
  POOL_RULES,
  poolStatusSchema,
  poolsSchema,
  refinePools,
  SOME_BROKERS,
} from './cluster-pools.ts';
import { authenticationSchema, CERTIFICATES_NEED_TLS, OMISSION_OPENS_NOTHING, tlsSchema } from './cluster-security.ts';
import {
  API_VERSION,
  celRules,
  commonStatusFields,
  configSchema,
  deletionPolicySchema,
  HEALTH_COLUMNS,
  type KindDefinition,
  pausedSchema,
  UNSEEN_STATUS,
} from './kind.ts';

/** The name starts those of Services and Pods, which must be DNS labels of at most 63 characters. */
const NAME_PATTERN = /^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/;
const NAME_REMEDY = "a Cluster's name has at most 40 lower-case letters, digits and '-', and starts with a letter";
export const clusterNameSchema = z.string().max(40, NAME_REMEDY).regex(NAME_PATTERN, NAME_REMEDY);

const formatSchema = z
  .int()
  .min(1)
  .meta({
    description:
      'The least stored format. A cluster with an earlier one is upgraded once every Pod runs the current spec, and can then not be rolled back. Unset, a cluster keeps its format. A new one starts at the newest.',
    ...celRules({
      rule: 'self >= oldSelf',
      message: 'a format never goes down. To withdraw an upgrade that has not happened yet, remove the field',
    }),
  });

const brokerIdsSchema = z.array(z.int().min(0).max(99_999)).max(MAX_BROKERS).optional();

const clusterSpecSchema = z
  .strictObject({
    brokers: z
      .int()
      .min(0)
      .max(MAX_BROKERS)
      .describe(
        'How many brokers to run, beside those of `pools`. Replicas are moved to new ones, and off those that go.',
      ),
    pools: poolsSchema.optional(),
    demotedBrokers: brokerIdsSchema.describe(
      'Ids of brokers that keep their replicas, and lead only where no other can.',
    ),
    drainedBrokers: brokerIdsSchema.describe(
      'Ids of brokers that are emptied, get no new replicas, and may then stop.',
    ),
    autoBalance: z
      .boolean()
      .optional()
      .describe(
        'Whether the controller moves leaders and replicas to even out the load. It needs format 2. Unset, it stays as it is: on in a new cluster, and off in an upgraded one.',
      ),
    storage: storageSchema,
    image: z.string().regex(/^\S+$/).optional().describe("The brokers' image. Unset, the operator's own."),
    format: formatSchema.optional(),
    resources: resourcesSchema
      .optional()
      .describe("As a container's `resources`. Unset, a broker requests 100m of CPU and 256Mi of memory."),
    config: configSchema.default({}).describe("Broker settings, by Kafka's names."),
    pod: podSchema.optional(),
    tls: tlsSchema.optional(),
    authentication: authenticationSchema
      .optional()
      .describe(
        'How clients inside Kubernetes log in. ACLs bind those who do. With `None`, or unset, every client may do everything. Once it names a login, it cannot be left out.',
      ),
    external: externalSchema.optional(),
    listeners: listenersSchema.optional(),
    paused: pausedSchema,
    deletionPolicy: deletionPolicySchema.describe(
      "With `Delete`, deleting this resource also deletes its volume claims and metadata, and removing a broker deletes that broker's claim.",
    ),
  })
  .meta(celRules(CERTIFICATES_NEED_TLS, OMISSION_OPENS_NOTHING, SOME_BROKERS));

const clusterStatusSchema = z.object({
  ...commonStatusFields,
  bootstrap: z.string().optional().describe('The address for clients.'),
  externalBootstrap: z.string().optional().describe('The address for clients outside Kubernetes.'),
  externalBootstrapServers: z
    .string()
    .optional()
    .describe('Their `bootstrap.servers`: with node ports, up to three addresses, so that one broker may be down.'),
  listeners: listenerStatusSchema.optional(),
  brokers: z.int().optional().describe('How many brokers have a Pod.'),
  readyBrokers: z.int().optional().describe('How many brokers are ready.'),
  defaultPoolBrokers: z.int().optional().describe('How many of `spec.brokers` have a Pod, for `kubectl scale`.'),
  pools: z
    .array(poolStatusSchema)
    .max(MAX_POOLS_SHOWN)
    .optional()
    .describe('Each pool, also one that is being removed.'),
  clusterId: z.string().optional().describe('The id that Kafka clients see.'),
  format: z.int().optional().describe('The stored format that the cluster writes.'),
  controller: z.string().optional().describe("The controller's Pod."),
  underReplicatedPartitions: z.int().optional().describe('Partitions with a replica that is out of sync.'),
  underReplicatedSince: z
    .string()
    .optional()
    .meta({ format: 'date-time', description: 'Since when there have been such partitions, or no broker has served.' }),
  offlinePartitions: z.int().optional().describe('Partitions with no leader.'),
});

export const clusterSchema = z
  .object({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal('Cluster'),
    metadata: z.object({ name: clusterNameSchema }),
    spec: clusterSpecSchema,
  })
  .superRefine(refinePools);

export type ClusterSpec = z.output<typeof clusterSpecSchema>;
export type ClusterStatus = z.output<typeof clusterStatusSchema>;

export const CLUSTER_KIND: KindDefinition = {
  kind: 'Cluster',
  plural: 'clusters',
  shortNames: ['tmc'],
  categories: ['tidemark'],
  description: 'A cluster of Tidemark brokers.',
  body: z.object({ spec: clusterSpecSchema, status: clusterStatusSchema.optional().meta(UNSEEN_STATUS) }),
  rules: [{ rule: `self.metadata.name.matches('${NAME_PATTERN.source}')`, message: NAME_REMEDY }, ...POOL_RULES],
  scale: { specReplicasPath: '.spec.brokers', statusReplicasPath: '.status.defaultPoolBrokers' },
  columns: [
    { name: 'Brokers', type: 'integer', jsonPath: '.status.brokers' },
    { name: 'Up', type: 'integer', jsonPath: '.status.readyBrokers' },
    { name: 'Controller', type: 'string', jsonPath: '.status.controller' },
    ...HEALTH_COLUMNS,
  ],
};
